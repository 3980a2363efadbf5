//! Records as *planes*: the first byte of each, then the second of each, and so on.
//!
//! Like bytes of neighbouring records are mostly equal. So planes compress well, and many are one byte throughout.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

use super::record::Record;

const TILE: usize = 16;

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

/// All the planes of a *bare* chunk. That has the first record, and then the count (u8), the places (u8) and the bytes of
/// those planes that are not one byte throughout.
pub(super) fn planes_of_bare(bytes: &[u8], width: usize) -> Option<Vec<u8>> {
    let (first, rest) = bytes.split_at_checked(width)?;
    let (&varying, rest) = rest.split_first()?;
    let (places, stored) = rest.split_at_checked(varying.into())?;
    let count = stored.len().checked_div(places.len()).unwrap_or(1);
    if count == 0 || count * places.len() != stored.len() {
        return None;
    }
    let mut planes = Vec::from_iter(first.iter().flat_map(|&byte| std::iter::repeat_n(byte, count)));
    for (&place, plane) in places.iter().zip(stored.chunks_exact(count)) {
        planes.chunks_exact_mut(count).nth(place.into())?.copy_from_slice(plane);
    }
    Some(planes)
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
    let height = rows.max(TILE);
    let width = columns.max(TILE);
    let mut source = Cow::from(bytes);
    if (height, width) != (rows, columns) {
        source.to_mut().resize(height * columns + TILE, 0);
    }
    let source = &*source;
    let mut out = vec![0; width * rows + TILE];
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
