//! Strongly connected components: Tarjan, "Depth-First Search and Linear Graph Algorithms".

use std::hash::Hash;

use rustc_hash::FxHashMap;

const UNSEEN: usize = usize::MAX;
/// In a finished component. Greater than any place on the stack, so it lowers nothing.
const DONE: usize = usize::MAX - 1;

/// Splits `nodes` into the largest groups in which each node leads to every other. Each group comes
/// after those that it leads to. Edges to anything outside `nodes` are ignored.
pub fn strongly_connected<N, I>(nodes: &[N], edges: impl Fn(N) -> I) -> Vec<Vec<N>>
where
    N: Copy + Eq + Hash,
    I: IntoIterator<Item = N>,
{
    let numbers: FxHashMap<N, usize> = nodes.iter().copied().zip(0..).collect();
    // The lowest place on the stack that each node is known to reach.
    let mut low = vec![UNSEEN; nodes.len()];
    let (mut stack, mut path, mut groups) = (Vec::new(), Vec::new(), Vec::new());
    for root in 0..nodes.len() {
        let mut next = Some(root).filter(|&root| low[root] == UNSEEN);
        loop {
            if let Some(node) = next.take() {
                low[node] = stack.len();
                path.push((node, stack.len(), edges(nodes[node]).into_iter()));
                stack.push(node);
            }
            let Some(&mut (node, place, ref mut rest)) = path.last_mut() else { break };
            match rest.find_map(|target| numbers.get(&target).copied()) {
                Some(target) if low[target] == UNSEEN => next = Some(target),
                Some(target) => low[node] = low[node].min(low[target]),
                None => {
                    path.pop();
                    if low[node] == place {
                        stack[place..].iter().for_each(|&member| low[member] = DONE);
                        groups.push(stack.drain(place..).map(|member| nodes[member]).collect());
                    } else if let Some(&(parent, ..)) = path.last() {
                        low[parent] = low[parent].min(low[node]);
                    }
                }
            }
        }
    }
    groups
}
