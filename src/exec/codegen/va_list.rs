//! The area in which a variadic function saves its argument registers, and how a `va_list` refers to it.

/// On x86-64: six integer registers, then eight float registers of 16 bytes.
pub(crate) mod system_v {
    use crate::exec::codegen::CallPlan;

    /// Where in the area the float registers start, and its size.
    pub(crate) const SAVED_FLOATS: u32 = 48;
    pub(crate) const SAVE_AREA: u32 = SAVED_FLOATS + 128;

    /// Where in the area the first variadic integer and the first variadic float are.
    pub(crate) fn offsets(plan: &CallPlan) -> [u32; 2] {
        [8 * u32::from(plan.ints), SAVED_FLOATS + 16 * u32::from(plan.floats)]
    }
}

/// On AArch64: eight float registers of 16 bytes, then eight integer registers. Apple has no such area.
pub(crate) mod aapcs64 {
    use crate::exec::codegen::CallPlan;

    /// Where in the area the integer registers start, and its size.
    pub(crate) const SAVED_INTS: u32 = 128;
    pub(crate) const SAVE_AREA: u32 = SAVED_INTS + 64;
    /// Where the integer registers and the float registers end.
    pub(crate) const ENDS: [u32; 2] = [SAVE_AREA, SAVED_INTS];

    /// How far from those ends the first variadic integer and the first variadic float are.
    pub(crate) fn offsets(plan: &CallPlan) -> [i32; 2] {
        [8 * (i32::from(plan.ints) - 8), 16 * (i32::from(plan.floats) - 8)]
    }
}
