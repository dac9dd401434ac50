//! Programs of awkward shapes, in any size. The benchmark `size` includes this file too.

pub struct Shape {
    pub name: &'static str,
    /// How many repetitions the benchmark takes.
    pub size: usize,
    /// The body of `@f`, which may end that function and start others. What stands between two bars
    /// is repeated, with `#` counting and `$` one ahead. Elsewhere `#` is the number of repetitions.
    template: &'static str,
}

impl Shape {
    /// A module with `@f(%x: i64) -> i64`, which is to be called with 7.
    pub fn text(&self, size: usize) -> String {
        let mut text = String::from("func @f(%x: i64) -> i64 nonssa {\nentry:\n");
        for (index, part) in self.template.split('|').enumerate() {
            for n in if index % 2 == 1 { 0..size } else { size..size + 1 } {
                text += &part.replace('#', &n.to_string()).replace('$', &(n + 1).to_string());
            }
        }
        text.replace("    ", "") + "\n}\n"
    }
}

/// Time and memory must grow in step with these.
pub const LINEAR: &[Shape] = &[
    // Each calls the next.
    Shape {
        name: "functions",
        size: 20_000,
        template: "%x = call i64 @g0(i64 %x)\nret i64 %x\n}
            |func @g#(%x: i64) -> i64 {
            %y = mul i64 %x, 3\n%z = call i64 @g$(i64 %y)\n%sum = add i64 %z, #\nret i64 %sum\n}
            |func @g#(%x: i64) -> i64 {\nret i64 %x",
    },
    // Branches in a row, two blocks each, that update one slot.
    Shape {
        name: "blocks",
        size: 50_000,
        template: "%p = alloca i64\nstore i64 %x, %p\njump b0
            |b#: %v = load i64 %p\n%c = icmp slt i64 %v, #\nbr %c, t#, b$
            t#: %v = add i64 %v, 3\n%v = udiv i64 %v, %x\nstore i64 %v, %p\njump b$
            |b#: %v = load i64 %p\nret i64 %v",
    },
    Shape {
        name: "switch",
        size: 50_000,
        template: "switch i64 %x, done|, [#, c#]|
            |c#: %x = mul i64 %x, $\njump done
            |done: ret i64 %x",
    },
    // A sparse switch. Promoting the slot removes a line from each case, and adds none.
    Shape {
        name: "cases",
        size: 50_000,
        template: "%p = alloca i64\nstore i64 %x, %p\nswitch i64 %x, done|, [#0, c#]|
            |c#: %v# = udiv i64 $, %x\nstore i64 %v#, %p\njump done
            |done: %v = load i64 %p\nret i64 %v",
    },
    // A sparse switch on a phi of as many constants.
    Shape {
        name: "states",
        size: 20_000,
        template: "switch i64 %x, done|, [#, s#]|
            |s#: %state = copy i64 #00\njump choose
            |choose: store volatile i64 %state, @state\nswitch i64 %state, done|, [#00, c#]|
            |c#: %x = mul i64 %x, $\njump done
            |done: ret i64 %x\n}\nglobal @state = zero 8\nfunc @g() {\nret",
    },
    // All are live across a few blocks.
    Shape {
        name: "slots",
        size: 10_000,
        template: "|%p# = alloca i64\n%v = mul i64 %x, $\nstore i64 %v, %p#
            |%c = icmp slt i64 %x, 9\nbr %c, a, b\na: %x = udiv i64 99, %x\njump b
            b: %c = icmp slt i64 %x, 5\nbr %c, c, d\nc: %x = udiv i64 77, %x\njump d\nd:
            |%v = load i64 %p#\n%x = xor i64 %x, %v
            |ret i64 %x",
    },
    // Each instruction needs the one before.
    Shape {
        name: "chain",
        size: 100_000,
        template: "|%y = mul i64 %x, %x\n%x = add i64 %y, #\n|ret i64 %x",
    },
    // Constant branches, each known only once the one before is folded.
    Shape {
        name: "decided",
        size: 20_000,
        template: "%c = copy i1 true\njump b0
            |b#: br %c, b$, t#\nt#: %c = icmp eq i64 %x, #\njump b$
            |b#: ret i64 %x",
    },
    // Ways out that all meet in one block.
    Shape {
        name: "exits",
        size: 20_000,
        template: "jump b0
            |b#: %y = add i64 %x, #\n%c = icmp eq i64 %y, 2000\nbr %c, done, b$
            |b#: jump done\ndone: ret i64 %y",
    },
    // Each `if` holds the next.
    Shape {
        name: "ifs",
        size: 20_000,
        template: "jump in0
            |in#: %x = mul i64 %x, %x\n%c = icmp ne i64 %x, #\nbr %c, in$, out#
            |in#: jump out#
            |out$: %x = add i64 %x, #\njump out#
            |out0: ret i64 %x",
    },
    // A row of tests, each of which enters a row of steps further down.
    Shape {
        name: "ladder",
        size: 20_000,
        template: "jump test0
            |test#: %c = icmp eq i64 %x, #\nbr %c, step#, test$\nstep#: %x = mul i64 %x, 3\njump step$
            |test#: jump step#\nstep#: ret i64 %x",
    },
    // Calls in one block, each of which hands back the result of the one before.
    Shape {
        name: "calls",
        size: 20_000,
        template: "|%x = call i64 @same(i64 %x)\n|ret i64 %x\n}
            func @same(%x: i64) -> i64 {\nret i64 %x",
    },
    // One loop with many ways back to its header.
    Shape {
        name: "latches",
        size: 20_000,
        template: "jump top\ntop: %i = add i64 %i, 1\njump b0
            |b#: %y = mul i64 %x, $\n%c = icmp eq i64 %y, %i\nbr %c, top, b$
            |b#: ret i64 %y",
    },
    // Loops in a row, which each go round a few times.
    Shape {
        name: "loops",
        size: 5_000,
        template: "jump b0
            |b#: %i = copy i64 0\njump l#
            l#: %s = xor i64 %s, %i\n%i = add i64 %i, 1\n%c = icmp slt i64 %i, %x\nbr %c, l#, b$
            |b#: ret i64 %s",
    },
    // Empty cases meet in phis of constants, which are then tested. Threading sends them all to two blocks.
    Shape {
        name: "phi",
        size: 100_000,
        template: "switch i64 %x, no|, [#, c#]|
            |c#: %h = copy i64 #\n%k = copy i64 $\njump join
            |join: %low = and i64 %h, 1\n%c = icmp eq i64 %low, 1\nbr %c, yes, no
            yes: %x = udiv i64 %k, %x\nret i64 %x\nno: ret i64 0",
    },
    // States that jump to each other, each handing on a value: an irreducible graph.
    Shape {
        name: "irreducible",
        size: 10_000,
        template: "switch i64 %x, done|, [#, s#]|
            |s#: %x = call i64 @next(i64 %x)\nswitch i64 %x, done, [8, s$], [0, s0], [1, s7]
            |s#: jump done\ndone: ret i64 %x\n}
            func @next(%x: i64) -> i64 noinline {\n%y = add i64 %x, 1\nret i64 %y",
    },
    // One loop with many exits, each of which hands on a value of its own.
    Shape {
        name: "leaves",
        size: 20_000,
        template: "jump b0
            |b#: %k = mul i64 %x, $\n%y = call i64 @same(i64 %k)\n%c = icmp sgt i64 %y, 99\nbr %c, done, b$
            |b#: jump b0\ndone: ret i64 %y\n}
            func @same(%x: i64) -> i64 noinline {\nret i64 %x",
    },
    // Slots in a row, whose lifetimes do not overlap.
    Shape {
        name: "scopes",
        size: 20_000,
        template: "|%p# = alloca 24\nlifetime_start %p#
            store volatile i64 %x, %p#\n%x = load i64 %p#\nlifetime_end %p#
            |ret i64 %x",
    },
];

/// The number of live values, over all blocks, grows with the square of these.
pub const QUADRATIC: &[Shape] = &[
    // Loops within loops, which each run once.
    Shape {
        name: "nest",
        size: 1_000,
        template: "jump in0
            |in#: %i# = copy i64 6\njump top#\ntop#: %s = add i64 %s, %i#\njump in$
            |in#: jump out#
            |out$: %i# = add i64 %i#, 1\n%c = icmp slt i64 %i#, %x\nbr %c, top#, out#
            |out0: ret i64 %s",
    },
    // Slots that are all live across three times as many blocks.
    Shape {
        name: "live",
        size: 1_000,
        template: "|%p# = alloca i64\n%v = mul i64 %x, $\nstore i64 %v, %p#\n|jump b0
            |b#: %c = icmp slt i64 %x, #\nbr %c, t#, e#
            t#: %v = udiv i64 $, %x\nstore i64 %v, %p#\njump b$\ne#: %x = add i64 %x, 2\njump b$
            |b#:
            |%v = load i64 %p#\n%x = xor i64 %x, %v
            |ret i64 %x",
    },
    // A loop around a switch, where each case updates a variable of its own. Each has a phi of all cases.
    Shape {
        name: "interpreter",
        size: 1_000,
        template: "jump top\ntop: %x = sub i64 %x, 1\nswitch i64 %x, done|, [#, c#]|
            |c#: %v# = add i64 %v$, $\njump top
            |done:
            |%x = xor i64 %x, %v#
            |ret i64 %x",
    },
];
