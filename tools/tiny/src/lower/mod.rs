//! Turns the syntax tree into IR. This is the file to read first.
//!
//! A local variable is one register, assigned as often as the program likes. That is the `nonssa`
//! form: the phis are irtool's job.

mod calls;
mod operators;

use std::collections::HashSet;

use irtool::exec::Engine;
use irtool::ir::Position;
use irtool::prelude::*;

use crate::lexer::Token;
use crate::parser::{Definition, Expression, Program, Statement};

/// The function that holds the statements outside all functions. No program can spell its name.
pub const TOP_LEVEL: &str = "top.level";
/// The codes of our `trap`s.
pub const OVERFLOW: u32 = 1;
pub const NO_NUMBER: u32 = 2;
pub const NO_LIST: u32 = 3;
pub const NO_ITEMS: u32 = 4;
/// The functions that a program cannot redefine.
const BUILT_IN: [&str; 3] = ["pair", "head", "tail"];

/// `engine` has the functions of earlier inputs. `globals` has their variables, and gains these.
pub fn lower(program: &Program, engine: &Engine, globals: &mut HashSet<String>) -> Result<Module> {
    let mut module = Module::new();
    // Declared first, so that a function may call one that is defined after it.
    for Definition { name, params, .. } in &program.functions {
        if module.symbols().find(name.text).is_some() {
            return Err(name.error(format!("`{}` is defined twice", name.text)));
        } else if BUILT_IN.contains(&name.text) || name.text == calls::ROOT_MARKER {
            return Err(name.error(format!("`{}` is built in", name.text)));
        }
        let symbol = module.declare_function(name.text, signature(params.len()))?;
        let position = position(&mut module, *name);
        module.set_position(symbol, position);
    }
    for statement in &program.statements {
        if let Statement::Let(name, _) = statement
            && globals.insert(name.text.to_owned())
        {
            module.define_global(&global_name(name.text), Global::variable([Datum::Zero(8)]))?;
        }
    }

    let named = program.functions.iter().map(|it| (it.name.text, &it.params[..], &it.body));
    for (name, params, body) in named.chain([(TOP_LEVEL, &[][..], &program.statements)]) {
        let mut func = Function::new(name, signature(params.len()));
        func.set_form(Form::NonSsa);
        let block = func.entry();
        let mut lowering = Lowering {
            engine,
            globals,
            module: &mut module,
            func,
            block,
            locals: Vec::new(),
            pending: Vec::new(),
            roots: Vec::new(),
        };
        for (index, &param) in params.iter().enumerate() {
            lowering.bind(param, lowering.func.params()[index]);
        }
        lowering.body(body)?;
        let func = lowering.func;
        module.define_function(func)?;
    }
    Ok(module)
}

fn signature(params: usize) -> Signature {
    Signature::new(&vec![Type::I64; params], &[Type::I64])
}

/// Variables and functions may share a name, but symbols may not.
pub fn global_name(name: &str) -> String {
    format!("var.{name}")
}

fn position(module: &mut Module, token: Token) -> Option<Position> {
    Position::new(module.add_file(token.file), token.line, token.column)
}

/// One function in the making.
struct Lowering<'a> {
    engine: &'a Engine,
    globals: &'a HashSet<String>,
    module: &'a mut Module,
    func: Function,
    /// Where the next instruction goes.
    block: Block,
    /// The variables in scope, innermost last.
    locals: Vec<(&'a str, Value)>,
    /// The operands that wait for later ones to be computed.
    pending: Vec<Value>,
    /// The slots in which values wait for a call to return.
    roots: Vec<Value>,
}

enum Variable {
    Local(Value),
    Global(Symbol),
}

impl<'a> Lowering<'a> {
    fn body(&mut self, statements: &[Statement<'a>]) -> Result<()> {
        for statement in statements {
            match statement {
                Statement::Let(name, value) if self.func.name() == TOP_LEVEL => {
                    self.assign(*name, value)?
                }
                _ => self.statement(statement)?,
            }
        }
        let zero = self.func.int(Type::I64, 0);
        self.build().ret(&[zero]);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement<'a>) -> Result<()> {
        match statement {
            Statement::Let(name, value) => {
                let value = self.expression(value)?;
                let register = self.build().unary(Op::Copy, value);
                self.bind(*name, register);
            }
            Statement::Assign(name, value) => self.assign(*name, value)?,
            Statement::If(condition, then, otherwise) => {
                let [yes, no, join] = ["then", "else", "join"].map(|name| self.new_block(name));
                self.branch(condition, yes, no)?;
                self.fill(yes, then, join)?;
                self.fill(no, otherwise, join)?;
                self.block = join;
            }
            Statement::While(condition, body) => {
                let [test, repeat, done] = ["while", "do", "done"].map(|name| self.new_block(name));
                self.build().jump(test);
                self.block = test;
                self.branch(condition, repeat, done)?;
                self.fill(repeat, body, test)?;
                self.block = done;
            }
            Statement::Return(value) => {
                self.leave_with(value)?;
                // Whatever follows needs a block, although nothing leads there.
                self.block = self.new_block("returned");
            }
            Statement::Evaluate(value) => _ = self.expression(value)?,
        }
        Ok(())
    }

    /// Puts the statements of one scope into `block`, and goes on to `next`.
    fn fill(&mut self, block: Block, statements: &[Statement<'a>], next: Block) -> Result<()> {
        let outer = self.locals.len();
        self.block = block;
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        self.build().jump(next);
        self.locals.truncate(outer);
        Ok(())
    }

    fn branch(&mut self, condition: &Expression, yes: Block, no: Block) -> Result<()> {
        let value = self.expression(condition)?;
        let holds = self.build().icmp(IntCond::Ne, value, 0);
        self.build().br(holds, yes, no);
        Ok(())
    }

    fn assign(&mut self, name: Token, value: &Expression) -> Result<()> {
        let value = self.expression(value)?;
        match self.variable(name)? {
            Variable::Local(register) => self.build().assign(register, value),
            Variable::Global(symbol) => self.build().store(value, symbol),
        };
        Ok(())
    }

    fn expression(&mut self, expression: &Expression) -> Result<Value> {
        Ok(match expression {
            Expression::Number(number) => self.func.int(Type::I64, number << 1),
            Expression::Variable(name) => match self.variable(*name)? {
                // No copy is needed, since an expression cannot assign to a local.
                Variable::Local(register) => register,
                Variable::Global(symbol) => self.build().load(Type::I64, symbol),
            },
            Expression::List(bracket, items) => self.list(*bracket, items)?,
            Expression::Call(name, args) => self.call(*name, args)?,
            Expression::Binary(operator, operands) => {
                let operands = self.expressions(&operands[..])?;
                self.binary(*operator, operands[0], operands[1])
            }
        })
    }

    /// Computes each in turn. A later one may collect, so the earlier ones are kept where they are found.
    fn expressions(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        let outer = self.pending.len();
        for expression in expressions {
            let value = self.expression(expression)?;
            self.pending.push(value);
        }
        Ok(self.pending.split_off(outer))
    }

    fn variable(&mut self, name: Token) -> Result<Variable> {
        if let Some(&(_, register)) = self.locals.iter().rfind(|(local, _)| *local == name.text) {
            Ok(Variable::Local(register))
        } else if self.globals.contains(name.text) {
            self.module.declare_global(&global_name(name.text)).map(Variable::Global)
        } else {
            Err(name.error(format!("there is no variable `{}`", name.text)))
        }
    }

    fn bind(&mut self, name: Token<'a>, register: Value) {
        self.func.set_value_name(register, name.text);
        self.locals.push((name.text, register));
    }

    /// Names are only for reading the IR. The printer makes them unique.
    fn new_block(&mut self, name: &str) -> Block {
        let block = self.func.add_block();
        self.func.set_block_name(block, name);
        block
    }

    /// The error of a trap carries the position of its instruction, and a stack those of its calls.
    fn build_at(&mut self, token: Token) -> Builder<'_> {
        let position = position(self.module, token);
        let mut build = self.build();
        build.with_position(position);
        build
    }

    fn build(&mut self) -> Builder<'_> {
        self.func.append(self.block)
    }
}
