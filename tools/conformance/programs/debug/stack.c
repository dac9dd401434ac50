// A stack with inlined calls, a frame of the C library and one whose size varies. Each line that a
// debugger should show ends with the name of its function.

#include <stdio.h>
#include <stdlib.h>

#include "ratio.h"

int calls;

static int share(const int *parts) {
    int part = ratio(1000, *parts); // share
    calls += part;
    return part;
}

static int compare(const void *first, const void *second) {
    int order = share(first); // compare
    return order - *(const int *)second;
}

__attribute__((noinline)) int sort(int count) {
    int numbers[count];
    for (int i = 0; i < count; i++) {
        numbers[i] = i + 1;
    }
    qsort(numbers, count, sizeof *numbers, compare); // sort
    return numbers[0];
}

int main(int argc, char **argv) {
    int first = sort(argc + 1); // main
    printf("%s %d\n", argv[0], first);
    return 0;
}
