//! What the world around the function does in a counterexample, read from the solver's model.

use super::object_at;
use super::search::{Model, given};
use crate::ir::{Attrs, Inst, Signature, Type};
use crate::prove::bounded::Unrolled;
use crate::prove::encode::{self, Access, What};
use crate::prove::pair::{Pair, Side};
use crate::prove::term::Object;

/// Addresses in here are those of the model.
pub(super) struct Script {
    pub objects: Vec<Object>,
    /// The words of the arguments.
    pub args: Vec<u64>,
    /// The start, and then each call that has effects.
    pub scenes: Vec<Scene>,
    pub pure_calls: Vec<Reply>,
    /// The places outside the frame that either side writes.
    pub watched: Vec<(u64, Type)>,
}

#[derive(Default)]
pub(super) struct Scene {
    pub reply: Option<Reply>,
    /// What memory is to hold afterwards.
    pub contents: Vec<(u64, Type, u64)>,
    /// The places in slots that the source has written before the call.
    pub written: Vec<(u64, Type)>,
}

/// What a call gets and gives.
pub(super) struct Reply {
    pub signature: Signature,
    /// The callee, and then the words of the arguments.
    pub operands: Vec<u64>,
    pub results: Vec<u64>,
}

pub(super) fn is_pure(side: &Side, call: Inst) -> bool {
    let declared = side.func.callee(call, side.symbols).map(|callee| side.symbols[callee].attrs());
    let attrs = side.func.op(call).attrs() | declared.unwrap_or_default();
    attrs.contains(Attrs::READNONE) || attrs.contains(Attrs::READONLY)
}

impl Script {
    /// `is_real` says which calls are made in earnest, and so are no part of the script.
    pub fn new(
        pair: &Pair,
        Unrolled { terms, runs, .. }: &mut Unrolled,
        model: &Model,
        is_real: impl Fn(&Side, Inst) -> bool,
    ) -> Self {
        let params = pair.sides[0].func.signature().params().iter().enumerate();
        let args: Vec<_> =
            params.flat_map(|(at, it)| encode::parameter(terms, at, it.ty)).collect();
        let mut script = Self {
            objects: terms.objects.clone(),
            args: args.iter().map(|term| model[term]).collect(),
            scenes: vec![Scene::default()],
            pure_calls: Vec::new(),
            watched: Vec::new(),
        };
        for (side, runs) in pair.sides.iter().zip(runs) {
            let (mut scene, mut written) = (0, Vec::new());
            for event in &runs.events {
                let given =
                    if let What::Access(it) = event.what { given(terms, it) } else { event.guard };
                let value = |term| terms.as_constant(term).unwrap_or_else(|| model[&term]);
                match &event.what {
                    _ if value(event.guard) == 0 => {}
                    What::Access(access) => script.access(
                        scene,
                        *access,
                        [access.address, given].map(value),
                        &mut written,
                    ),
                    What::Marker(slot) => {
                        written.retain(|&(at, _)| script.object(at) != Some(*slot))
                    }
                    What::Call(call) if !is_real(side, call.inst) => {
                        let reply = Reply {
                            signature: side
                                .func
                                .call_signature(call.inst, side.symbols)
                                .into_owned(),
                            operands: call.operands.iter().copied().map(value).collect(),
                            results: call.results.iter().copied().map(value).collect(),
                        };
                        match is_pure(side, call.inst) {
                            true => script.pure_calls.push(reply),
                            false => scene = script.call(scene, reply, &written),
                        }
                    }
                    What::Call(_) | What::FloatBits(_) | What::Risk(..) => {}
                }
            }
        }
        script
    }

    pub fn object(&self, address: u64) -> Option<u32> {
        object_at(&self.objects, address).map(|(object, _)| object)
    }

    fn access(
        &mut self,
        scene: usize,
        access: Access,
        [address, given]: [u64; 2],
        written: &mut Vec<(u64, Type)>,
    ) {
        let Some(object) = self.object(address).map(|it| &self.objects[it as usize]) else {
            return;
        };
        let (place, contents) = ((address, access.ty), &mut self.scenes[scene].contents);
        if object.is_writable && !contents.iter().any(|&(at, ty, _)| (at, ty) == place) {
            contents.push((address, access.ty, given));
        }
        let list = if object.is_slot { written } else { &mut self.watched };
        if access.writes && !list.contains(&place) {
            list.push(place);
        }
    }

    /// Gives the scene that the call starts. The source has the first word on what happens in it.
    fn call(&mut self, scene: usize, reply: Reply, written: &[(u64, Type)]) -> usize {
        if self.scenes.len() == scene + 1 {
            self.scenes.push(Scene {
                reply: Some(reply),
                contents: Vec::new(),
                written: written.to_vec(),
            });
        }
        scene + 1
    }
}
