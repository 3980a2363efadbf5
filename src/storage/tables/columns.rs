//! Rows of numbers, stored by column in as few bits as each needs. Any row can be read where it lies.
//!
//! A column has a *code* for each row: its distance from the least value, in steps. Times are mostly whole seconds, and
//! those of neighbours are close. Where many rows have the least or the greatest value, as an open end is, that is the
//! *usual* one, and a flag stands for it in place of a code.
//!
//! ```text
//! end    open  09:00:05  open  open  09:00:02        base 09:00:02, step 1 s, 2 bits
//! flags  0     1         0     0     1               codes 3 0
//! ```
//!
//! The stored form has, in postcard, the count of rows and each column's [`Frame`]. Then come each column's flags and
//! codes. Both are packed from the lowest bit up, and start on a byte.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::storage::file::encode;

/// No row has more words.
pub(super) const WIDEST: usize = 16;
/// A second and a millisecond.
const STEPS: [u64; 2] = [1_000_000, 1000];
/// Any code is within eight bytes, of which it may leave out the first seven bits. Wider ones take all 64.
const MOST_BITS: u8 = 57;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Frame {
    base: u64,
    step: u64,
    bits: u8,
    usual: Option<u64>,
}

impl Frame {
    /// The frame that takes the least room.
    fn of(values: &[u64]) -> Self {
        let (least, greatest) = range(values.iter().copied());
        let whole = Self::around(values, least, greatest, None);
        if whole.bits <= 1 {
            return whole;
        }
        let mut best = (usize::from(whole.bits) * values.len(), whole);
        for usual in [least, greatest] {
            let others = values.iter().filter(|&&it| it != usual).count();
            // A flag costs a bit, and to leave out one value among many saves less unless it lies far off.
            if others * 8 > values.len() * 7 && whole.bits < 32 {
                continue;
            }
            let other = least ^ greatest ^ usual;
            let (least, greatest) =
                range(values.iter().map(|&it| select_unpredictable(it == usual, other, it)));
            let frame = Self::around(values, least, greatest, Some(usual));
            let size = values.len() + usize::from(frame.bits) * others;
            if size < best.0 {
                best = (size, frame);
            }
        }
        best.1
    }

    fn around(values: &[u64], base: u64, greatest: u64, usual: Option<u64>) -> Self {
        let [seconds, milliseconds] = STEPS;
        let skipped = usual.unwrap_or(base);
        let distances =
            || values.iter().map(|&it| select_unpredictable(it == skipped, 0, it.wrapping_sub(base)));
        let step = match greatest - base {
            0 => 1,
            _ if distances().all(|it| it % seconds == 0) => seconds,
            _ if distances().all(|it| it % milliseconds == 0) => milliseconds,
            _ => 1,
        };
        let bits = (u64::BITS - ((greatest - base) / step).leading_zeros()) as u8;
        Self { base, step, bits: if bits > MOST_BITS { 64 } else { bits }, usual }
    }

    /// Appends the flags, if it has any, and the codes.
    fn write(&self, values: &mut Vec<u64>, bytes: &mut Vec<u8>) {
        if let Some(usual) = self.usual {
            let flags =
                |eight: &[u64]| eight.iter().rev().fold(0, |byte, &it| byte << 1 | u8::from(it != usual));
            bytes.extend(values.chunks(8).map(flags));
            let mut kept = 0;
            for at in 0..values.len() {
                values[kept] = values[at];
                kept += usize::from(values[at] != usual);
            }
            values.truncate(kept);
        }
        let [seconds, milliseconds] = STEPS;
        let (mut waiting, mut bits) = (0u128, 0);
        for distance in values.iter().take_while(|_| self.bits > 0).map(|it| it - self.base) {
            // To divide by a constant is several times faster.
            let code = match self.step {
                1 => distance,
                step if step == seconds => distance / seconds,
                _ => distance / milliseconds,
            };
            waiting |= u128::from(code) << bits;
            bits += usize::from(self.bits);
            if bits >= 64 {
                bytes.extend((waiting as u64).to_le_bytes());
                waiting >>= 64;
                bits -= 64;
            }
        }
        bytes.extend(&waiting.to_le_bytes()[..bits.div_ceil(8)]);
    }
}

fn range(values: impl Iterator<Item = u64>) -> (u64, u64) {
    let (least, greatest) =
        values.fold((u64::MAX, 0), |(least, greatest), it| (least.min(it), greatest.max(it)));
    (least.min(greatest), greatest)
}

/// Appends the stored form of some rows of `width` words each.
pub(super) fn write(rows: &[u64], width: usize, bytes: &mut Vec<u8>) -> Result<()> {
    let mut frames = Vec::with_capacity(width);
    let mut body = Vec::with_capacity(4096);
    let mut values = Vec::new();
    for column in 0..width {
        values.clear();
        values.extend(rows.chunks_exact(width).map(|row| row[column]));
        let frame = Frame::of(&values);
        frame.write(&mut values, &mut body);
        frames.push(frame);
    }
    bytes.extend(encode(&((rows.len() / width) as u16, frames))?);
    bytes.append(&mut body);
    Ok(())
}

#[derive(Clone, Copy)]
struct Column {
    frame: Frame,
    mask: u64,
    /// Where its flags and its codes start.
    flags: u32,
    codes: u32,
}

pub(super) struct Columns {
    /// With eight more, so that a word can be read at any of them.
    bytes: Vec<u8>,
    count: usize,
    columns: Vec<Column>,
}

impl Columns {
    /// Nothing if the bytes are malformed.
    pub fn read(bytes: &[u8], width: usize) -> Option<Self> {
        let ((count, stated), mut rest) = postcard::take_from_bytes::<(u16, usize)>(bytes).ok()?;
        if stated != width || width > WIDEST {
            return None;
        }
        let mut columns = Vec::with_capacity(width);
        for _ in 0..width {
            let frame: Frame;
            (frame, rest) = postcard::take_from_bytes(rest).ok()?;
            let mask = match frame.bits {
                64 => u64::MAX,
                0..=MOST_BITS => (1 << frame.bits) - 1,
                _ => return None,
            };
            columns.push(Column { frame, mask, flags: 0, codes: 0 });
        }
        let mut read = Self { bytes: [rest, &[0; 8]].concat(), count: count.into(), columns: Vec::new() };
        let mut end = 0;
        for column in &mut columns {
            column.flags = end as u32;
            end += column.frame.usual.map_or(0, |_| read.count.div_ceil(8));
            if end > rest.len() {
                return None;
            }
            column.codes = end as u32;
            end += (read.codes_before(column, read.count) * usize::from(column.frame.bits)).div_ceil(8);
        }
        read.columns = columns;
        (end == rest.len()).then_some(read)
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.columns)
    }

    #[inline]
    fn word_at(&self, offset: usize) -> u64 {
        self.bytes.get(offset..offset + 8).and_then(|it| it.try_into().ok()).map_or(0, u64::from_le_bytes)
    }

    /// How many of the rows before `row` have a code.
    #[inline]
    fn codes_before(&self, column: &Column, row: usize) -> usize {
        if column.frame.usual.is_none() {
            return row;
        }
        let flags = |word: usize| self.word_at(column.flags as usize + 8 * word);
        let whole: u32 = (0..row / 64).map(|word| flags(word).count_ones()).sum();
        (whole + (flags(row / 64) & ((1 << (row % 64)) - 1)).count_ones()) as usize
    }

    /// The value of a row, and whether it has a code. That is the column's `code`th.
    #[inline]
    fn value(&self, column: &Column, row: usize, code: usize) -> (u64, bool) {
        let Frame { base, step, bits, usual } = column.frame;
        let bit = code * usize::from(bits);
        let code = self.word_at(column.codes as usize + bit / 8) >> (bit % 8) & column.mask;
        let coded = base.wrapping_add(code.wrapping_mul(step));
        let Some(usual) = usual else { return (coded, true) };
        let has_code = self.word_at(column.flags as usize + row / 8) >> (row % 8) & 1 == 1;
        (select_unpredictable(has_code, coded, usual), has_code)
    }

    /// Reads a row, with no branch on what it has.
    #[inline]
    pub fn touch(&self, row: usize) -> u64 {
        self.columns
            .iter()
            .fold(0, |sum, column| sum ^ self.value(column, row, self.codes_before(column, row)).0)
    }

    /// How many rows are less than `words`.
    pub fn position(&self, words: &[u64]) -> usize {
        // Any row that agrees with them up to their zeros is not less.
        let words = &words[..words.iter().rposition(|&it| it != 0).map_or(0, |last| last + 1)];
        let is_less = |row: usize| {
            let mut orders =
                self.columns.iter().zip(words).map(|(column, word)| {
                    self.value(column, row, self.codes_before(column, row)).0.cmp(word)
                });
            match words {
                [_] => orders.next() == Some(Ordering::Less),
                _ => orders.find(|it| it.is_ne()) == Some(Ordering::Less),
            }
        };
        let (mut first, mut left) = (0, self.count);
        while left > 0 {
            let half = left / 2;
            first += select_unpredictable(is_less(first + half), left - half, 0);
            left = half;
        }
        first
    }

    /// The rows from the `first` on.
    #[inline]
    pub fn rows(&self, first: usize) -> Rows<'_> {
        let mut rows = Rows { of: self, next: first, varying: 0, codes: [0; WIDEST], words: [0; WIDEST] };
        for (at, column) in self.columns.iter().enumerate() {
            rows.words[at] = column.frame.base;
            if column.frame.bits > 0 || column.frame.usual.is_some() {
                rows.varying |= 1 << at;
                rows.codes[at] = self.codes_before(column, first) as u16;
            }
        }
        rows
    }
}

pub(super) struct Rows<'a> {
    of: &'a Columns,
    next: usize,
    /// A bit for each column that is not one value throughout.
    varying: u16,
    /// For each column, which code comes next.
    codes: [u16; WIDEST],
    words: [u64; WIDEST],
}

impl Rows<'_> {
    #[inline]
    pub fn next(&mut self) -> Option<&[u64; WIDEST]> {
        if self.next >= self.of.count {
            return None;
        }
        let mut left = self.varying;
        while left != 0 {
            let at = left.trailing_zeros() as usize % WIDEST;
            let (value, has_code) = self.of.value(&self.of.columns[at], self.next, self.codes[at].into());
            self.words[at] = value;
            self.codes[at] += u16::from(has_code);
            left &= left - 1;
        }
        self.next += 1;
        Some(&self.words)
    }
}

#[test]
fn any_rows_are_read_back_and_found_from_anywhere() {
    let mut rng = fastrand::Rng::with_seed(1);
    for count in [0, 1, 2, 7, 63, 64, 65, 128, 500] {
        for spread in [0, 1, 9, 40, 57, 58, 64] {
            let mut any = |step: u64, usual: u64| match rng.bool() {
                true => usual,
                false => (rng.u64(..).unbounded_shr(64 - spread) / step * step).saturating_add(5),
            };
            let mut rows =
                Vec::from_iter((0..count).map(|_| [any(1, 5), any(1000, 0), 7, any(1_000_000, u64::MAX)]));
            rows.sort_unstable();
            let mut bytes = Vec::new();
            write(rows.as_flattened(), 4, &mut bytes).unwrap();
            let columns = Columns::read(&bytes, 4).unwrap();
            assert!(Columns::read(&bytes[..bytes.len() - 1], 4).is_none());
            for (at, row) in rows.iter().enumerate().step_by(5) {
                let mut read = columns.rows(at);
                rows[at..].iter().for_each(|row| assert_eq!(read.next().unwrap()[..4], *row));
                assert!(read.next().is_none());
                for sought in [*row, [row[0], 0, 0, 0], [row[0], row[1], 8, 0]] {
                    assert_eq!(columns.position(&sought), rows.partition_point(|it| *it < sought));
                }
            }
        }
    }
}
