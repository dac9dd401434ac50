/* Guests that are entered and left abruptly: by signal handlers, and by deep recursion through C. */
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "irtool.h"

enum opcode { ADD, MIX, RECURSE, AGAIN };

static const unsigned char FLAT[] = {ADD, MIX, AGAIN};
static const unsigned char RECURSIVE[] = {ADD, RECURSE, AGAIN};

/* Runs `code` for so many rounds. In the last, RECURSE goes down by `depth` levels. */
static unsigned long run(const unsigned char *code, long rounds, int depth) {
  unsigned long sum = 0;
  for (const unsigned char *pc = code;;) {
    irtool_position((uintptr_t)pc);
    switch ((enum opcode)*pc++) {
    case ADD: sum += (unsigned long)rounds; break;
    case MIX: sum = rounds % 7 == 0 ? sum ^ 5 : sum * 3; break;
    case RECURSE: sum += rounds == 1 && depth > 0 ? run(code, 3, depth - 1) : 1; break;
    case AGAIN:
      if (--rounds == 0) {
        return sum;
      }
      pc = code;
      break;
    }
  }
}

static sigjmp_buf prompt;
static volatile unsigned long sink;
static volatile sig_atomic_t alarms, mistakes;
static unsigned long short_sum;

static void jump_out(int number) { siglongjmp(prompt, number); }

/* The interpreter touches nothing but its own frame. */
static void run_too(int number) {
  mistakes += number != SIGALRM || run(FLAT, 50, 0) != short_sum;
  alarms++;
}

static void set_alarm(void (*handler)(int), long microseconds) {
  struct sigaction action = {.sa_handler = handler};
  struct itimerval timer = {.it_value.tv_usec = microseconds};
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &timer, NULL);
}

int main(void) {
  unsigned long warm = run(RECURSIVE, 5000, 0);
  printf("deep: %lu %lu\n", warm, run(RECURSIVE, 3, 50000));
  printf("flags: %d\n", fetestexcept(FE_ALL_EXCEPT));

  static volatile int jumps;
  (void)sigsetjmp(prompt, 1);
  if (jumps++ < 500) {
    set_alarm(jump_out, 20 + jumps % 100);
    for (;;) {
      sink = run(FLAT, 1 + (long)(sink % 64), 0);
    }
  }

  short_sum = run(FLAT, 50, 0);
  for (int i = 0; i < 500; i++) {
    set_alarm(run_too, 20 + i % 100);
    while (alarms == i) {
      mistakes += run(FLAT, 50, 0) != short_sum;
    }
  }
  printf("mistakes: %d\n", mistakes);
  return 0;
}
