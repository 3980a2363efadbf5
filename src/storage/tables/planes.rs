//! Records as *planes*: the first byte of each, then the second of each, and so on.
//!
//! Like bytes of neighbouring records are mostly equal. So planes compress well, and many are one byte throughout.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

use super::record::Record;

const TILE: usize = 16;
/// No record is wider.
const WIDEST: usize = 128;

/// Nothing unless they are one or more records.
pub(super) fn from_planes<R: Record>(planes: &[u8]) -> Option<Vec<R>> {
    let count =
        Some(planes.len() / R::WIDTH).filter(|&count| count > 0 && count * R::WIDTH == planes.len())?;
    let mut records = Vec::with_capacity(count);
    for bytes in transpose(planes, count).chunks_exact(R::WIDTH) {
        records.push(R::read(bytes)?);
    }
    Some(records)
}

/// Planes without those that are one byte throughout. Any record can be read from them where they lie.
pub(super) struct Bare<'a> {
    /// The first record, which has the bytes of the planes that are left out.
    first: &'a [u8],
    /// Which planes there are.
    places: &'a [u8],
    planes: &'a [u8],
    pub count: usize,
}

impl<'a> Bare<'a> {
    pub fn write(planes: &[u8], width: usize) -> Vec<u8> {
        let all = planes.chunks_exact(planes.len() / width);
        let varying = Vec::from_iter((0..).zip(all.clone()).filter(|(_, it)| it[1..] != it[..it.len() - 1]));
        let mut bytes = Vec::with_capacity(planes.len());
        bytes.extend(all.map(|plane| plane[0]));
        bytes.push(varying.len() as u8);
        bytes.extend(varying.iter().map(|&(place, _): &(u8, _)| place));
        varying.iter().for_each(|(_, plane)| bytes.extend_from_slice(plane));
        bytes
    }

    pub fn read(bytes: &'a [u8], width: usize) -> Option<Self> {
        let (first, rest) = bytes.split_at_checked(width)?;
        let (&varying, rest) = rest.split_first()?;
        let (places, planes) = rest.split_at_checked(varying.into())?;
        let count = planes.len().checked_div(places.len()).unwrap_or(1);
        let is_whole = count > 0 && count * places.len() == planes.len();
        (is_whole && places.iter().all(|&place| usize::from(place) < width)).then_some(Self {
            first,
            places,
            planes,
            count,
        })
    }

    fn varying(&self) -> impl Iterator<Item = (usize, &'a [u8])> {
        self.places.iter().map(|&place| place.into()).zip(self.planes.chunks_exact(self.count))
    }

    /// The record at a position below `count`.
    pub fn record<R: Record>(&self, at: usize) -> Option<R> {
        const { assert!(R::WIDTH <= WIDEST) };
        let bytes = &mut [0; WIDEST][..R::WIDTH];
        bytes.copy_from_slice(self.first);
        self.varying().for_each(|(place, plane)| bytes[place] = plane[at]);
        R::read(bytes)
    }

    /// All the planes.
    pub fn planes(&self) -> Vec<u8> {
        let mut planes = Vec::with_capacity(self.first.len() * self.count);
        self.first.iter().for_each(|&byte| planes.resize(planes.len() + self.count, byte));
        self.varying()
            .for_each(|(place, plane)| planes[place * self.count..][..self.count].copy_from_slice(plane));
        planes
    }
}

/// Reads `bytes` as a matrix with `columns` columns, and gives it column by column.
#[inline(never)]
pub(super) fn transpose(bytes: &[u8], columns: usize) -> Vec<u8> {
    dispatch!(Level::baseline(), simd => transpose_with(simd, bytes, columns))
}

/// Goes by tiles. The last ones overlap their neighbours, so that there is no remainder. If the matrix is smaller than
/// a tile, each line spills into the next, which is written after it.
#[inline(always)]
fn transpose_with<S: Simd>(simd: S, bytes: &[u8], columns: usize) -> Vec<u8> {
    let rows = bytes.len() / columns;
    let (height, width, mut source) = (rows.max(TILE), columns.max(TILE), Cow::from(bytes));
    if (height, width) != (rows, columns) {
        source.to_mut().resize(height * columns + TILE, 0);
    }
    let (source, mut out) = (&*source, vec![0; width * rows + TILE]);
    let starts = |count: usize| (0..count).step_by(TILE).map(move |start| start.min(count - TILE));
    for column in starts(width) {
        for row in starts(height) {
            let mut tile = [u8x16::splat(simd, 0); TILE];
            for (at, line) in tile.iter_mut().enumerate() {
                *line = u8x16::from_slice(simd, &source[(row + at) * columns + column..][..TILE]);
            }
            for (at, line) in shuffle(shuffle(shuffle(shuffle(tile)))).iter().enumerate() {
                line.store_slice(&mut out[(column + at) * rows + row..][..TILE]);
            }
        }
    }
    out.truncate(bytes.len());
    out
}

/// Turns the eight bits of each byte's place by one, so four of these swap its row and its column.
#[inline(always)]
fn shuffle<S: Simd>(tile: [u8x16<S>; TILE]) -> [u8x16<S>; TILE] {
    let mut new = tile;
    for at in 0..TILE / 2 {
        (new[2 * at], new[2 * at + 1]) = tile[at].interleave(tile[at + TILE / 2]);
    }
    new
}

#[test]
fn transposing_moves_each_byte_to_its_place() {
    for (rows, columns) in
        [1, 7, 15, 16, 17, 37].into_iter().flat_map(|rows| [1, 4, 16, 19, 45].map(|it| (rows, it)))
    {
        let bytes = Vec::from_iter((0..rows * columns).map(|_| fastrand::u8(..)));
        let expected = (0..columns).flat_map(|column| bytes.iter().skip(column).step_by(columns));
        assert!(transpose(&bytes, columns).iter().eq(expected), "{rows} by {columns}");
    }
}
