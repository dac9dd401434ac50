//! workers SIZE: shares work of that size among the threads of `std` and of `rayon`. Some of them panic.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Barrier, Mutex, RwLock, mpsc};
use std::{panic, thread};

use rayon::prelude::*;

const THREADS: u64 = 4;

static HANDED_IN: AtomicU64 = AtomicU64::new(0);

/// Adds itself to [`HANDED_IN`] when its thread ends.
struct Tally(Vec<u64>);

impl Drop for Tally {
    fn drop(&mut self) {
        HANDED_IN.fetch_add(self.0.iter().sum(), Ordering::SeqCst);
    }
}

thread_local! {
    static TALLY: RefCell<Tally> = const { RefCell::new(Tally(Vec::new())) };
}

fn main() {
    let size = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a size");
    pass_messages(size);
    take_turns(size);
    poison_a_lock();
    steal_work(size);
}

fn collatz_steps(start: u64) -> u64 {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() as u64
}

fn pass_messages(size: u64) {
    let (sender, receiver) = mpsc::sync_channel(64);
    let start = |index: u64| {
        let sender = sender.clone();
        thread::spawn(move || {
            for number in (index..size).step_by(THREADS as usize) {
                TALLY.with_borrow_mut(|tally| tally.0.push(number));
                sender.send((collatz_steps(number), number)).unwrap();
            }
        })
    };
    let workers: Vec<_> = (0..THREADS).map(start).collect();
    drop(sender);
    let longest = receiver.iter().max();
    workers.into_iter().for_each(|worker| worker.join().unwrap());
    println!("longest {longest:?}, handed in {HANDED_IN:?}");
}

fn take_turns(size: u64) {
    let barrier = Barrier::new(THREADS as usize);
    let state = RwLock::new(1u128);
    let play = || {
        for round in 0..size.isqrt() {
            let seen = *state.read().unwrap();
            if barrier.wait().is_leader() {
                *state.write().unwrap() = (seen * 0x1_0000_0001 + u128::from(round)) % (1 << 89);
            }
            barrier.wait();
        }
    };
    thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(play)));
    println!("state {}", state.into_inner().unwrap());
}

/// The message of this panic goes to standard error by the default hook.
fn poison_a_lock() {
    let shared = Arc::new(Mutex::new(vec![1]));
    let theirs = Arc::clone(&shared);
    let careless = move || {
        let mut list = theirs.lock().unwrap();
        list.push(2);
        panic!("{} holds {list:?}", thread::current().name().unwrap());
    };
    let worker = thread::Builder::new().name("careless".into()).spawn(careless).unwrap();
    println!("joined {:?}", worker.join().unwrap_err().downcast::<String>());
    println!("{shared:?} has {} owner", Arc::strong_count(&shared));
}

fn steal_work(size: u64) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(THREADS as usize).build().unwrap();
    pool.install(|| {
        let mut pairs: Vec<_> = (0..size).into_par_iter().map(|n| (collatz_steps(n), n)).collect();
        pairs.par_sort_unstable();
        let weighted: u64 = pairs.par_iter().enumerate().map(|(at, it)| at as u64 ^ it.1).sum();
        println!("median {:?}, weighted {weighted}", pairs[pairs.len() / 2]);

        let check = |n| assert!(n != size / 2, "{n} is in the middle");
        let stolen = panic::catch_unwind(|| (0..size).into_par_iter().for_each(check));
        println!("rethrown {:?}", stolen.unwrap_err().downcast::<String>());
    });
}
