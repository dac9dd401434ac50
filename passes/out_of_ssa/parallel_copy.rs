//! Turns copies that happen all at once into copies that happen one by one.

use std::collections::HashMap;

use irtool::prelude::*;

/// Orders copies, each a destination and a different source, so that none overwrites what a later one
/// reads. The destinations are distinct. Each cycle takes a new register of `func` and one more copy.
pub fn order(copies: &[(Value, Value)], func: &mut Function) -> Vec<(Value, Value)> {
    let mut source_of: HashMap<Value, Value> = copies.iter().copied().collect();
    let mut readers = HashMap::<Value, usize>::new();
    copies.iter().for_each(|&(_, source)| *readers.entry(source).or_default() += 1);

    // A destination that nothing reads can be written, which may free its source in turn.
    let mut ordered = Vec::with_capacity(copies.len());
    for &(mut destination, _) in copies {
        while readers.get(&destination).is_none_or(|&count| count == 0)
            && let Some(source) = source_of.remove(&destination)
        {
            ordered.push((destination, source));
            readers.entry(source).and_modify(|count| *count -= 1);
            destination = source;
        }
    }
    // Only cycles are left.
    for &(first, _) in copies {
        if source_of.contains_key(&first) {
            let saved = func.add_register(func.ty(first));
            func.name_after(saved, first);
            ordered.push((saved, first));
            let mut destination = first;
            while let Some(source) = source_of.remove(&destination) {
                ordered.push((destination, if source == first { saved } else { source }));
                destination = source;
            }
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each of five registers takes any of them, or stays as it is.
    #[test]
    fn every_small_parallel_copy_is_ordered_right() {
        const COUNT: usize = 5;
        for case in 0..COUNT.pow(COUNT as u32) {
            let mut func = Function::new("f", Signature::new(&[Type::I64; COUNT], &[]));
            let registers = func.params().to_vec();
            let source = |at: usize| registers[case / COUNT.pow(at as u32) % COUNT];
            let wanted: Vec<_> = (0..COUNT).map(|at| (registers[at], source(at))).collect();
            let copies: Vec<_> = wanted.iter().copied().filter(|(to, from)| to != from).collect();

            let ordered = order(&copies, &mut func);
            let mut held: HashMap<_, _> = registers.iter().map(|&r| (r, r)).collect();
            for (destination, source) in &ordered {
                held.insert(*destination, held[source]);
            }
            assert!(wanted.iter().all(|(to, from)| held[to] == *from), "{copies:?}: {ordered:?}");
            assert_eq!(ordered.len(), copies.len() + (held.len() - COUNT));
        }
    }
}
