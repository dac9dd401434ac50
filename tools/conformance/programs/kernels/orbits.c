/* Floating point in structs: SIZE steps of bodies under gravity. */
#include "driver.h"

#include <math.h>

enum { BODIES = 12 };

typedef struct {
  double x, y, z;
} Vector;

typedef struct {
  Vector position, velocity;
  double mass;
} Body;

static void add_scaled(Vector *sum, Vector vector, double scale) {
  sum->x += vector.x * scale;
  sum->y += vector.y * scale;
  sum->z += vector.z * scale;
}

static void advance(Body *bodies, double time) {
  for (Body *a = bodies; a < bodies + BODIES; a++) {
    for (Body *b = a + 1; b < bodies + BODIES; b++) {
      Vector gap = b->position;
      add_scaled(&gap, a->position, -1);
      double square = gap.x * gap.x + gap.y * gap.y + gap.z * gap.z + 0.01;
      double pull = time / (square * sqrt(square));
      add_scaled(&a->velocity, gap, pull * b->mass);
      add_scaled(&b->velocity, gap, -pull * a->mass);
    }
    add_scaled(&a->position, a->velocity, time);
  }
}

int main(int argc, char **argv) {
  Body bodies[BODIES] = {{.mass = 100}};
  for (int i = 1; i < BODIES; i++) {
    bodies[i] = (Body){{i, 0, 0.1 * i}, {0, sqrt(100.0 / i), 0}, 0.001 * i};
  }
  for (long steps = size_argument(argc, argv); steps > 0; steps--) {
    advance(bodies, 0.001);
  }
  for (int i = 0; i < BODIES; i++) {
    printf("%.9f %.9f %.9f\n", bodies[i].position.x, bodies[i].position.y, bodies[i].position.z);
  }
  return 0;
}
