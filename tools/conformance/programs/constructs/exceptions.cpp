// Exceptions: what is caught where, and which destructors run on the way.

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>
#include <typeinfo>
#include <vector>

namespace {

struct Noisy {
  int id;
  ~Noisy() { std::printf("~%d(%d) ", id, std::uncaught_exceptions()); }
};

struct Base {
  virtual ~Base() = default;
};
struct Other {
  long padding = 7;
};
struct Derived : Other, Base {};

[[gnu::noinline]] int fail(int kind) {
  switch (kind) {
    case 1: throw 42;
    case 2: throw std::runtime_error("text");
    case 3: throw Derived();
    case 4: throw 2.5;
    case 5: return std::vector<int>().at(3);
    default: return kind;
  }
}

// These are small, so that they are inlined into one another.
int cleans(int kind) {
  const Noisy noisy{1};
  return fail(kind) + 1;
}

int catches_int(int kind) {
  const Noisy noisy{2};
  try {
    return cleans(kind) + 10;
  } catch (int number) {
    return number;
  }
}

int rethrows(int kind) {
  try {
    return catches_int(kind);
  } catch (const Other &other) {
    std::printf("other %ld ", other.padding);
    throw;
  }
}

void by_type(int kind) {
  try {
    std::printf("%d", rethrows(kind));
  } catch (const std::exception &error) {
    std::printf("%s", typeid(error).name());
  } catch (const Base &base) {
    std::printf("derived %d", dynamic_cast<const Derived *>(&base) != nullptr);
  } catch (...) {
    std::printf("anything");
  }
  std::puts("");
}

// Its destructor throws and catches while another exception is on its way.
struct Nested {
  ~Nested() {
    try {
      cleans(4);
    } catch (double number) {
      std::printf("nested %.1f ", number);
    }
  }
};

int nests(int kind) {
  const Nested nested;
  return fail(kind);
}

// The values that are live across the call must come back in the handler.
void in_a_loop() {
  long sum = 0;
  double product = 1;
  for (int round = 0; round < 300; round++) {
    try {
      for (int inner = 0; inner < 100; inner++) sum += fail(inner == round % 150 ? 1 : 0) + inner;
      product *= 1.01;
    } catch (int number) {
      sum += number * round;
    }
  }
  std::printf("%ld %.3f\n", sum, product);
}

int compare(const void *left, const void *right) {
  const Noisy noisy{3};
  return fail(*static_cast<const int *>(left) + *static_cast<const int *>(right) == 3 ? 2 : 0);
}

void through_c(int count) {
  auto *numbers = static_cast<int *>(__builtin_alloca(count * sizeof(int)));
  for (int index = 0; index < count; index++) numbers[index] = index + 1;
  try {
    std::qsort(numbers, count, sizeof(int), compare);
  } catch (const std::runtime_error &error) {
    std::printf("%s %d\n", error.what(), numbers[0]);
  }
}

void across_threads() {
  std::exception_ptr caught;
  std::thread([&] {
    try {
      cleans(2);
    } catch (...) {
      caught = std::current_exception();
    }
  }).join();
  try {
    std::rethrow_exception(caught);
  } catch (const std::runtime_error &error) {
    std::puts(error.what());
  }
  std::thread([] {
    const Noisy noisy{4};
    pthread_exit(nullptr);
  }).join();
}

}  // namespace

int main(int count, char **) {
  for (int kind = 0; kind < 6; kind++) by_type(kind);
  for (int kind = 1; kind < 3; kind++) {
    try {
      nests(kind);
    } catch (int) {
      std::puts("int");
    } catch (const std::exception &) {
      std::puts("exception");
    }
  }
  in_a_loop();
  through_c(count + 1);
  across_threads();

  // With no handler, no destructor runs.
  std::set_terminate([] {
    std::puts("terminate");
    std::exit(0);
  });
  return cleans(1);
}
