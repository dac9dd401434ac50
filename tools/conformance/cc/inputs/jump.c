int main(void) {
  __asm__ goto("" : : : : out);
  return 0;
out:
  return 1;
}
