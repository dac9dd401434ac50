// An interpreter in C++, whose stack is a vector and whose errors are exceptions that the guest catches.
#include <array>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include "irtool.h"

namespace {

enum class Opcode : unsigned char { Count, Dup, Check, Add, Again };

constexpr std::array CODE = {Opcode::Count, Opcode::Dup, Opcode::Add, Opcode::Check, Opcode::Add, Opcode::Again};

// Counts the frames that are left, however that happens.
class Visit {
public:
  explicit Visit(long &count) : count_(count) {}
  Visit(const Visit &) = delete;
  Visit &operator=(const Visit &) = delete;
  ~Visit() { count_++; }

private:
  long &count_;
};

class Machine {
public:
  long run(long limit, long period) {
    const Visit visit(visits_);
    for (size_t pc = 0; count_ < limit;) {
      irtool_position(pc);
      try {
        switch (CODE.at(pc++)) {
        case Opcode::Count: push(++count_); break;
        case Opcode::Dup: push(stack_.back()); break;
        case Opcode::Check: check(period); break;
        case Opcode::Add: push(pop() + pop()); break;
        case Opcode::Again: pc = 0; break;
        }
      } catch (const std::range_error &) {
        stack_.back() = 1;
      }
    }
    return stack_.front() + visits_;
  }

  void restart() { stack_.resize(1); }

private:
  __attribute__((noinline)) void check(long period) {
    const Visit visit(visits_);
    if (count_ % period == 0) {
      throw std::range_error("for the guest");
    }
    if (count_ % (7 * period + 1) == 0) {
      throw std::logic_error("for the host");
    }
  }

  void push(long value) { stack_.push_back(value); }

  long pop() {
    const long value = stack_.back();
    stack_.pop_back();
    return value;
  }

  std::vector<long> stack_{0};
  long count_ = 0;
  long visits_ = 0;
};

long finish(Machine &machine, long period) {
  for (;;) {
    try {
      return machine.run(30000, period);
    } catch (const std::logic_error &) {
      machine.restart();
    }
  }
}

} // namespace

int main() try {
  for (const long period : {3, 100, 2500}) {
    Machine machine;
    std::printf("%ld\n", finish(machine, period));
  }
} catch (const std::exception &) {
  return 1;
}
