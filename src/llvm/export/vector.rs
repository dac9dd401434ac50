//! The operations that only vectors have, and comparisons of vectors.

use super::function::Writer;
use super::spelling::{self, int_like, suffix, type_name};
use crate::ir::{Constant, Narrowing, Op, Type, Value};

impl Writer<'_> {
    /// Writes any steps, and gives the code for the result. `None` for an operation that is written as
    /// for scalars.
    pub(super) fn vector_computation(
        &mut self,
        op: Op,
        operands: &[Value],
        to: Type,
    ) -> Option<String> {
        let from = self.func.ty(*operands.first()?);
        if !from.is_vector() && !to.is_vector() {
            return None;
        }
        let values: Vec<_> = operands.iter().map(|&operand| self.value(operand)).collect();
        let (name, ty, result) = (op.name(), type_name(from), type_name(to));
        Some(match (op, &values[..]) {
            (Op::Vector, _) => self.gather(operands, to),
            (Op::Splat, [x]) => {
                let first = self.step(&format!("insertelement {result} poison, {ty} {x}, i32 0"));
                shuffle(result, &first, "poison", (0..to.lanes()).map(|_| 0))
            }
            (Op::Extract(lane), [x]) => format!("extractelement {ty} {x}, i32 {lane}"),
            (Op::Insert(lane), [x, _]) => {
                format!("insertelement {ty} {x}, {}, i32 {lane}", self.typed(operands[1]))
            }
            (Op::Shuffle, [x, y, ..]) => {
                let indices = operands[2..].iter().filter_map(|&it| self.func.as_int(it));
                shuffle(ty, x, y, indices.map(|index| index as u32))
            }
            (Op::Swizzle, [x, indices]) => self.swizzle(x, indices),
            (Op::Icmp(cond), [x, y]) => self.mask(&format!("icmp {cond} {ty} {x}, {y}"), to),
            (Op::Fcmp(cond), [x, y]) => self.mask(&format!("fcmp {cond} {ty} {x}, {y}"), to),
            (Op::Blend, [mask, x, y]) => {
                let [x, y] = [x, y].map(|it| self.step(&format!("bitcast {result} {it} to {ty}")));
                let different = self.step(&format!("xor {ty} {x}, {y}"));
                let changed = self.step(&format!("and {ty} {different}, {mask}"));
                format!(
                    "bitcast {ty} {} to {result}",
                    self.step(&format!("xor {ty} {y}, {changed}"))
                )
            }
            (Op::Bitmask, [x]) => {
                let (ints, count) = (type_name(from.compared()), from.lanes());
                let bits = self.step(&format!("bitcast {ty} {x} to {ints}"));
                let signs = self.step(&format!("icmp slt {ints} {bits}, zeroinitializer"));
                let packed = self.step(&format!("bitcast <{count} x i1> {signs} to i{count}"));
                format!("zext i{count} {packed} to i32")
            }
            (Op::Reduce(how), [x]) => self.intrinsic(
                result,
                &format!("vector.reduce.{how}.{}", suffix(from)),
                &[(from, x)],
            ),
            (Op::Smin | Op::Smax | Op::Umin | Op::Umax, [x, y]) => self.lanewise(name, from, x, y),
            (Op::SaddSat | Op::UaddSat | Op::SsubSat | Op::UsubSat, [x, y]) => {
                self.lanewise(&name.replace('_', "."), from, x, y)
            }
            (Op::Uavg, [x, y]) => {
                let either = self.step(&format!("or {ty} {x}, {y}"));
                let different = self.step(&format!("xor {ty} {x}, {y}"));
                let half = self.step(&format!("lshr {ty} {different}, {}", spelling::int(from, 1)));
                format!("sub {ty} {either}, {half}")
            }
            (Op::Widen(how), [x]) => {
                let (count, lane) = (to.lanes(), type_name(from.lane()));
                let start = if how.is_high() { count } else { 0 };
                let half = self.step(&shuffle(ty, x, "poison", start..start + count));
                format!("{} <{count} x {lane}> {half} to {result}", how.cast().name())
            }
            (Op::Narrow(how), [x, y]) => {
                let [x, y] = [x, y].map(|half| self.clamp(half, how, from, to));
                let both = self.step(&shuffle(ty, &x, &y, 0..to.lanes()));
                let cast = if how == Narrowing::Float { "fptrunc" } else { "trunc" };
                format!("{cast} <{} x {}> {both} to {result}", to.lanes(), type_name(from.lane()))
            }
            (Op::Dot, [x, y]) => {
                let [x, y] = [x, y].map(|it| self.step(&format!("sext {ty} {it} to <8 x i32>")));
                let products = self.step(&format!("mul <8 x i32> {x}, {y}"));
                self.add_pairs(&products, 8, "i32")
            }
            (Op::Sad, [x, y]) => self.sum_of_distances(x, y),
            _ => return None,
        })
    }

    /// Inserts the lanes that are not constant into a vector of those that are.
    fn gather(&mut self, lanes: &[Value], to: Type) -> String {
        let (func, ty) = (self.func, type_name(to));
        let known = |&lane: &Value| func.as_constant(lane).unwrap_or(Constant::zero(to.lane()));
        let mut vector = spelling::vector(lanes.iter().map(known));
        for (index, &lane) in lanes.iter().enumerate().filter(|(_, it)| func.is_register(**it)) {
            vector = self
                .step(&format!("insertelement {ty} {vector}, {}, i32 {index}", self.typed(lane)));
        }
        format!("bitcast {ty} {vector} to {ty}")
    }

    fn swizzle(&mut self, bytes: &str, indices: &str) -> String {
        let (ty, last) = (type_name(Type::I8x16), spelling::int(Type::I8x16, 15));
        let safe = self.step(&format!("and {ty} {indices}, {last}"));
        let picked = (0..16).fold("poison".to_owned(), |picked, lane| {
            let index = self.step(&format!("extractelement {ty} {safe}, i32 {lane}"));
            let byte = self.step(&format!("extractelement {ty} {bytes}, i8 {index}"));
            self.step(&format!("insertelement {ty} {picked}, i8 {byte}, i32 {lane}"))
        });
        let is_inside = self.step(&format!("icmp ule {ty} {indices}, {last}"));
        format!("select <16 x i1> {is_inside}, {ty} {picked}, {ty} zeroinitializer")
    }

    fn mask(&mut self, comparison: &str, to: Type) -> String {
        format!("sext {} {} to {}", int_like(to, 1), self.step(comparison), type_name(to))
    }

    fn lanewise(&mut self, intrinsic: &str, ty: Type, x: &str, y: &str) -> String {
        self.intrinsic(type_name(ty), &format!("{intrinsic}.{}", suffix(ty)), &[(ty, x), (ty, y)])
    }

    /// The vector `x`, with its lanes in the range that they have once they are narrowed.
    fn clamp(&mut self, x: &str, how: Narrowing, from: Type, to: Type) -> String {
        let Some([least, greatest]) = how.range(to.lane()) else { return x.to_owned() };
        [("smax", least), ("smin", greatest)].into_iter().fold(x.to_owned(), |x, (name, bound)| {
            let call = self.lanewise(name, from, &x, &spelling::int(from, bound));
            self.step(&call)
        })
    }

    fn sum_of_distances(&mut self, x: &str, y: &str) -> String {
        let [greater, lesser] = ["umax", "umin"].map(|name| {
            let call = self.lanewise(name, Type::I8x16, x, y);
            self.step(&call)
        });
        let distances = self.step(&format!("sub <16 x i8> {greater}, {lesser}"));
        let terms = format!("zext <16 x i8> {distances} to <16 x i16>");
        let sums = [16, 8, 4].into_iter().fold(terms, |code, count| {
            let terms = self.step(&code);
            self.add_pairs(&terms, count, "i16")
        });
        format!("zext <2 x i16> {} to <2 x i64>", self.step(&sums))
    }

    /// The sums of neighbours among the `count` lanes of `x`.
    fn add_pairs(&mut self, x: &str, count: u32, lane: &str) -> String {
        let ty = format!("<{count} x {lane}>");
        let [even, odd] =
            [0, 1].map(|start| self.step(&shuffle(&ty, x, "poison", (start..count).step_by(2))));
        format!("add <{} x {lane}> {even}, {odd}", count / 2)
    }
}

fn shuffle(ty: &str, x: &str, y: &str, indices: impl Iterator<Item = u32>) -> String {
    let indices: Vec<_> = indices.map(|index| Constant::from(index.cast_signed())).collect();
    let count = indices.len();
    format!("shufflevector {ty} {x}, {ty} {y}, <{count} x i32> {}", spelling::vector(indices))
}
