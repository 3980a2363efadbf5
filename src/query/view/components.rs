//! A graph in flat arrays, and its cycles.

/// Edges between nodes that are numbered from 0.
pub(crate) struct Flat {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Flat {
    pub fn new(nodes: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 1];
        edges.clone().for_each(|(source, _)| starts[source as usize] += 1);
        (1..=nodes).for_each(|node| starts[node] += starts[node - 1]);
        let mut targets = vec![0; starts[nodes] as usize];
        for (source, target) in edges {
            starts[source as usize] -= 1;
            targets[starts[source as usize] as usize] = target;
        }
        Self { starts, targets }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn targets(&self, node: u32) -> &[u32] {
        &self.targets[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// For each node, the number of its strongly connected component, and how many there are. No
    /// edge leads to a component with a greater number.
    ///
    /// Tarjan's algorithm, with its own stack so that a long chain cannot overflow the thread's.
    pub fn components(&self) -> (Vec<u32>, usize) {
        const NONE: u32 = u32::MAX;
        let mut component = vec![NONE; self.len()];
        let mut low = vec![NONE; self.len()];
        let mut count = 0;
        let mut open = Vec::new();
        let mut calls = Vec::new();
        for root in 0..self.len() as u32 {
            let mut entering = (low[root as usize] == NONE).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    low[node as usize] = open.len() as u32;
                    calls.push((node as usize, open.len(), self.targets(node)));
                    open.push(node);
                }
                let Some((node, place, rest)) = calls.last_mut() else { break };
                match rest.first().map(|&target| target as usize) {
                    Some(target) if low[target] == NONE => entering = Some(target as u32),
                    Some(target) => {
                        if component[target] == NONE {
                            low[*node] = low[*node].min(low[target]);
                        }
                        *rest = &rest[1..];
                    }
                    None => {
                        if low[*node] as usize == *place {
                            open.drain(*place..).for_each(|member| component[member as usize] = count);
                            count += 1;
                        }
                        calls.pop();
                    }
                }
            }
        }
        (component, count as usize)
    }
}
