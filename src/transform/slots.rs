//! Makes one slot of those whose lifetimes do not overlap.
//!
//! ```text
//! %a = alloca 64                  %a = alloca 256
//! %b = alloca 256                 call void @f(ptr %a)
//! lifetime_start %a               call void @f(ptr %a)
//! call void @f(ptr %a)      =>
//! lifetime_end %a
//! lifetime_start %b
//! call void @f(ptr %b)
//! ```
//!
//! The backend, the engines and the export all do this last, so none of them sees a marker.

use crate::analysis::disjoint_slots;
use crate::ir::{Form, Function, Inst, Op, Type};

/// Merges the slots and removes the markers. Works in any form.
pub(crate) fn share_slots(func: &mut Function) {
    if !func.has_lifetime_markers() {
        return;
    }
    let in_ssa = (func.form() != Form::Ssa).then(|| {
        // The instructions keep their ids.
        let mut copy = func.clone();
        super::to_ssa(&mut copy);
        copy
    });
    let studied = in_ssa.as_ref().unwrap_or(func);
    let with_needs = |group: Vec<Inst>| {
        let needs = group.iter().filter_map(|&alloca| studied.static_alloca(alloca));
        (needs.fold((0, 1), |most, (size, align)| (size.max(most.0), align.max(most.1))), group)
    };
    let groups: Vec<_> = disjoint_slots(studied).into_iter().map(with_needs).collect();
    func.remove_lifetime_markers();
    for ((size, align), group) in groups {
        merge(func, &group, size, align);
    }
}

fn merge(func: &mut Function, allocas: &[Inst], size: u64, align: u32) {
    let size = func.int(Type::I64, size as i64);
    let position = func.position(allocas[0]);
    let shared = func.prepend(func.entry()).with_position(position).alloca_bytes(size, align);
    func.name_after(shared, func.result(allocas[0]));
    for &alloca in allocas {
        if func.form() == Form::Ssa {
            func.replace_with_value(alloca, shared);
        } else {
            func.rewrite(alloca, Op::Copy, &[shared]);
        }
    }
}
