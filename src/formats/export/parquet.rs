//! Rows into Parquet, a group at a time.

use std::fs::File;

use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::cell::{Cell, Column, Type};

const GROUP_ROWS: usize = 1 << 17;

pub(super) struct Writer {
    file: SerializedFileWriter<File>,
    columns: Vec<Buffer>,
}

#[derive(Clone, Default)]
struct Buffer {
    /// For each row, 1 unless it is null.
    present: Vec<i16>,
    numbers: Vec<i64>,
    texts: Vec<ByteArray>,
}

impl Writer {
    pub fn new(file: File, columns: &[Column]) -> Result<Self> {
        let fields = columns.iter().map(|(name, kind)| match kind {
            Type::Number => format!("OPTIONAL INT64 {name};"),
            Type::Text => format!("OPTIONAL BYTE_ARRAY {name} (STRING);"),
            Type::Time => format!("OPTIONAL INT64 {name} (TIMESTAMP(MICROS, true));"),
        });
        let schema = parse_message_type(&format!("message lineagedb {{ {} }}", fields.collect::<String>()))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(file, schema.into(), properties.into())?;
        Ok(Self { file, columns: vec![Buffer::default(); columns.len()] })
    }

    pub fn add<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        if self.columns[0].present.len() == GROUP_ROWS {
            self.write_group()?;
        }
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.present.push(i16::from(!matches!(cell, Cell::Null)));
            match cell {
                Cell::Null => {}
                Cell::Number(number) => column.numbers.push(number),
                Cell::Time(time) => column.numbers.push(time.as_micros()),
                Cell::Text(text) => column.texts.push((*text).into()),
            }
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for Buffer { present, numbers, texts } in self.columns.iter_mut().map(std::mem::take) {
            let Some(mut column) = group.next_column()? else { break };
            match column.untyped() {
                ColumnWriter::Int64ColumnWriter(writer) => {
                    _ = writer.write_batch(&numbers, Some(&present), None)?
                }
                ColumnWriter::ByteArrayColumnWriter(writer) => {
                    _ = writer.write_batch(&texts, Some(&present), None)?
                }
                _ => {}
            }
            column.close()?;
        }
        group.close().map(drop)
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.columns[0].present.is_empty() {
            self.write_group()?;
        }
        self.file.close().map(drop)
    }
}
