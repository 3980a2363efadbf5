//! The floor: plain arrays in memory, with no storage, snapshots or checks.

use foldhash::HashMap;
use lineagedb::Direction;

use crate::warehouse::Version;

pub struct Side {
    pub starts: Vec<u32>,
    /// Each edge's far end, start and end. A node's edges are the latest to end first.
    pub edges: Vec<(u32, i64, i64)>,
}

impl Side {
    /// The far ends of the edges of a node that hold at a time.
    #[inline]
    fn peers(&self, node: u32, at: i64) -> impl Iterator<Item = u32> {
        let edges = &self.edges[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize];
        edges.iter().take_while(move |edge| edge.2 > at).filter(move |edge| edge.1 <= at).map(|edge| edge.0)
    }
}

/// The search from one end of a path: a bit for each node, and the nodes in order, each with the place of its parent.
type End = (Vec<u64>, Vec<(u32, usize)>);

pub struct Csr<'a> {
    names: &'a [String],
    pub ids: HashMap<&'a str, u32>,
    pub sides: [Side; 2],
    seen: Vec<u64>,
    queue: Vec<u32>,
    ends: [End; 2],
}

impl<'a> Csr<'a> {
    pub fn new(names: &'a [String], versions: &[Version]) -> Self {
        let side = |ends: fn(&Version) -> (usize, usize)| {
            let mut versions = versions.to_vec();
            versions.sort_unstable_by_key(|it| (ends(it).0, -it.to));
            let starts =
                (0..=names.len()).map(|node| versions.partition_point(|it| ends(it).0 < node) as u32);
            Side {
                starts: starts.collect(),
                edges: versions.iter().map(|it| (ends(it).1 as u32, it.from, it.to)).collect(),
            }
        };
        Self {
            names,
            ids: names.iter().map(String::as_str).zip(0..).collect(),
            sides: [side(|it| (it.source, it.target)), side(|it| (it.target, it.source))],
            seen: vec![0; names.len().div_ceil(64)],
            queue: Vec::new(),
            ends: [(); 2].map(|()| (vec![0; names.len().div_ceil(64)], Vec::new())),
        }
    }

    /// The names on a shortest path, found from both ends. It stops at the first meeting.
    pub fn path(&mut self, ends: [&str; 2], at: i64) -> Vec<&'a str> {
        let bit = |node: u32| (node as usize / 64, 1 << (node % 64));
        for ((seen, queue), name) in self.ends.iter_mut().zip(ends) {
            queue.drain(..).for_each(|(node, _)| seen[bit(node).0] = 0);
            let node = self.ids[name];
            queue.push((node, 0));
            seen[bit(node).0] |= bit(node).1;
        }
        let mut levels = [0..1, 0..1];
        let middle = 'search: loop {
            let turn = usize::from(levels[1].len() < levels[0].len());
            let [(seen, queue), (other, _)] = self.ends.get_disjoint_mut([turn, 1 - turn]).unwrap();
            if levels[turn].is_empty() {
                return Vec::new();
            }
            for place in levels[turn].clone() {
                for peer in self.sides[turn].peers(queue[place].0, at) {
                    let (word, bit) = bit(peer);
                    if seen[word] & bit == 0 {
                        seen[word] |= bit;
                        queue.push((peer, place));
                        if other[word] & bit != 0 {
                            break 'search peer;
                        }
                    }
                }
            }
            levels[turn] = levels[turn].end..queue.len();
        };
        let mut path = Vec::with_capacity(32);
        for (side, (_, queue)) in self.ends.iter().enumerate() {
            path.reverse();
            let first = queue.iter().rposition(|it| it.0 == middle);
            let places = std::iter::successors(first, |&place| (place > 0).then(|| queue[place].1));
            path.extend(places.skip(side).map(|place| self.names[queue[place].0 as usize].as_str()));
        }
        path
    }

    /// The names within `steps` edges of `start`.
    pub fn names(&mut self, start: &str, direction: Direction, steps: Option<u32>, at: i64) -> Vec<&'a str> {
        let Self { names, ids, sides, seen, queue, .. } = self;
        let (side, start) = (&sides[usize::from(direction == Direction::Upstream)], ids[start]);
        queue.clear();
        queue.push(start);
        seen[start as usize / 64] |= 1 << (start % 64);
        let (mut level, mut left) = (0..1, steps.unwrap_or(u32::MAX));
        while !level.is_empty() && left > 0 {
            for place in level.clone() {
                let node = queue[place] as usize;
                let edges = &side.edges[side.starts[node] as usize..side.starts[node + 1] as usize];
                for &(peer, from, _) in edges.iter().take_while(|edge| edge.2 > at) {
                    let (word, bit) = (&mut seen[peer as usize / 64], 1 << (peer % 64));
                    if from <= at && *word & bit == 0 {
                        *word |= bit;
                        queue.push(peer);
                    }
                }
            }
            (level, left) = (level.end..queue.len(), left - 1);
        }
        queue.iter().for_each(|&node| seen[node as usize / 64] = 0);
        queue[1..].iter().map(|&node| names[node as usize].as_str()).collect()
    }
}
