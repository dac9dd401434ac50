#include <stddef.h>

void not_constant(void) __attribute__((error("it is no constant")));

static inline __attribute__((always_inline, unused)) int checked(int x) {
  if (!__builtin_constant_p(x)) {
    not_constant();
  }
  return x;
}

int count(unsigned x) { return __builtin_popcount(x); }

void fill(char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    bytes[i] = (char)__builtin_object_size(bytes, 0);
  }
}

#ifdef ARGUMENT
int main(int argc, char **argv) { return checked(ARGUMENT); }
#endif
