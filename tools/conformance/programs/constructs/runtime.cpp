// What a C++ program shares with its library: allocation, threads, streams, types, and the order of its end.
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <iomanip>
#include <iostream>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <typeinfo>

static std::atomic<long> live_blocks;

// The library's own code must allocate with these too.
void *operator new(size_t size) {
  live_blocks++;
  return malloc(size);
}

void operator delete(void *block) noexcept {
  live_blocks -= block != nullptr;
  free(block);
}

void operator delete(void *block, size_t) noexcept { operator delete(block); }

namespace {

struct Noisy {
  std::ios::Init streams;
  const char *name;
  explicit Noisy(const char *name) : name(name) { std::cout << "make " << name << '\n'; }
  ~Noisy() { std::cout << "drop " << name << '\n'; }
};

Noisy global("global");
__attribute__((init_priority(200))) Noisy early("early");
thread_local Noisy of_thread("of a thread");

struct Shape {
  virtual ~Shape() = default;
  virtual int sides() const { return 0; }
};
struct Rhombus : virtual Shape {
  int sides() const override { return 4; }
};
struct Rectangle : virtual Shape {
  int width = 3;
};
struct Square : Rectangle, Rhombus {};

void ask_for_types() {
  std::shared_ptr<Shape> shape = std::make_shared<Square>();
  int (Shape::*count)() const = &Shape::sides;
  std::cout << (*shape.*count)() << ' ' << dynamic_cast<Rectangle &>(*shape).width << ' '
            << typeid(Square).name() << '\n';
}

// The library calls this back, and catches what it throws.
struct Shouter : std::streambuf {
  int overflow(int letter) override {
    if (letter == '!') {
      throw std::length_error("too loud");
    }
    std::cout.put(static_cast<char>(toupper(letter)));
    return letter;
  }
};

void use_streams() {
  long before = live_blocks;
  {
    std::ostringstream text;
    text << std::setw(200) << std::setprecision(20) << 1.0L / 3 << std::hex << ' ' << 255;
    std::cout << (live_blocks > before) << text.str().substr(170) << '\n';
  }
  Shouter shouter;
  std::ostream loud(&shouter);
  loud << "quiet " << 12 << "! unheard";
  std::cout << ' ' << loud.bad() << ' ' << live_blocks - before << '\n';
}

void start_threads() {
  std::mutex mutex;
  std::condition_variable changed;
  std::once_flag once;
  int turn = 0;
  auto play = [&](int own) {
    std::call_once(once, [] { static Noisy local("local"); });
    for (int round = 0; round < 100; round++) {
      std::unique_lock<std::mutex> lock(mutex);
      changed.wait(lock, [&] { return turn % 2 == own; });
      turn++;
      changed.notify_all();
    }
  };
  std::thread other(play, 1);
  play(0);
  other.join();
  std::thread([&] { std::cout << of_thread.name << " after " << turn << '\n'; }).join();
  try {
    std::async(std::launch::async, [] { return std::stoi("none"); }).get();
  } catch (const std::invalid_argument &error) {
    std::cout << "from another thread: " << error.what() << '\n';
  }
}

} // namespace

int main() {
  std::ios::sync_with_stdio(false);
  ask_for_types();
  use_streams();
  (void)atexit([] { std::cout << "at exit\n"; });
  start_threads();
  std::cout << of_thread.name << " in main\n";
}
