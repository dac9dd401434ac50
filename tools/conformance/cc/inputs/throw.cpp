#include <cstdio>
#include <stdexcept>

int main() {
  try {
    throw std::runtime_error("caught");
  } catch (const std::exception &error) {
    std::puts(error.what());
  }
}
