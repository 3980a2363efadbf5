//! What rkyv and roaring would be worth in a search: the same plain one, with one part changed.

use std::hint::black_box;

use criterion::Criterion;
use roaring::RoaringBitmap;

use crate::csr::Csr;
use crate::harness::{by_turns, is_wanted};
use crate::table::{Table, figure};
use crate::warehouse::{CLASSES, WAREHOUSE};

/// An entry of an adjacency list, with the fields of the stored one.
#[derive(rkyv::Archive, rkyv::Serialize, Default)]
#[rkyv(derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable))]
struct Entry {
    node: [u8; 4],
    end: [u8; 8],
    peer: [u8; 4],
    claimant: [u8; 4],
    label_and_basis: [u8; 2],
    start: [u8; 8],
    added: [u8; 8],
}

/// The nodes that a start reaches. `edge` gives a far end, a start and an end, and `is_new` sees a node.
fn search(
    starts: &[u32],
    (start, at): (u32, i64),
    edge: impl Fn(usize) -> (u32, i64, i64),
    mut is_new: impl FnMut(u32) -> bool,
) -> Vec<u32> {
    let mut queue = Vec::from_iter(is_new(start).then_some(start));
    let mut next = 0;
    while let Some(&node) = queue.get(next) {
        let edges = (starts[node as usize] as usize..starts[node as usize + 1] as usize).map(&edge);
        queue.extend(edges.take_while(|it| it.2 > at).filter(|it| it.1 <= at && is_new(it.0)).map(|it| it.0));
        next += 1;
    }
    queue
}

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::new(
        "layouts: a search of plain arrays with a flat bitset, in µs, and the others as multiples of that.",
        &["class", "plain", "rkyv records in place", "roaring as the visited set"],
    );
    if !is_wanted("layouts") {
        return table;
    }
    let csr = Csr::new(&WAREHOUSE.names, &WAREHOUSE.versions);
    let side = &csr.sides[0];
    let mut bytes = Vec::new();
    for &(peer, start, end) in &side.edges {
        let entry = Entry {
            peer: peer.to_be_bytes(),
            start: start.to_be_bytes(),
            end: end.to_be_bytes(),
            ..Entry::default()
        };
        rkyv::api::serialize_using::<_, rkyv::rancor::Infallible>(&entry, &mut bytes).unwrap();
    }
    let records: &[ArchivedEntry] = bytemuck::cast_slice(&bytes);
    let in_place = |at: usize| {
        let ArchivedEntry { peer, start, end, .. } = &records[at];
        (u32::from_be_bytes(*peer), i64::from_be_bytes(*start), i64::from_be_bytes(*end))
    };
    for class in CLASSES.iter().filter(|it| ["impact", "hub"].contains(&it.name)) {
        let asked = Vec::from_iter(WAREHOUSE.queries(class).iter().map(|it| (csr.ids[&*it.start], it.at)));
        let plain = |at: usize| side.edges[at];
        let [mut first, mut second] = [(); 2].map(|()| vec![0u64; WAREHOUSE.names.len().div_ceil(64)]);
        let [floor, rkyv, roaring] = by_turns([
            &mut || asked.iter().for_each(|&it| with_bits(&side.starts, it, plain, &mut first)),
            &mut || asked.iter().for_each(|&it| with_bits(&side.starts, it, in_place, &mut second)),
            &mut || {
                for &it in &asked {
                    let mut seen = RoaringBitmap::new();
                    black_box(search(&side.starts, it, plain, |node| seen.insert(node)));
                }
            },
        ]);
        table.row([
            class.name.into(),
            figure(floor / asked.len() as f64),
            figure(rkyv / floor),
            figure(roaring / floor),
        ]);
    }
    table
}

fn with_bits(starts: &[u32], asked: (u32, i64), edge: impl Fn(usize) -> (u32, i64, i64), seen: &mut [u64]) {
    let found = search(starts, asked, edge, |node| {
        let (word, bit) = (&mut seen[node as usize / 64], 1 << (node % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    });
    black_box(found).into_iter().for_each(|node| seen[node as usize / 64] = 0);
}
