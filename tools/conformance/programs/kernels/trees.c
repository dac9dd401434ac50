/* Recursion over pointers: builds, measures and frees search trees of SIZE keys in all. */
#include "driver.h"

enum { KEYS_PER_TREE = 2000 };

typedef struct Node {
  struct Node *left, *right;
  uint32_t key;
} Node;

static Node *insert(Node *node, uint32_t key) {
  if (node == NULL) {
    node = allocate(1, sizeof *node);
    node->key = key;
  } else if (key < node->key) {
    node->left = insert(node->left, key);
  } else if (key > node->key) {
    node->right = insert(node->right, key);
  }
  return node;
}

/* Frees the tree, and returns the sum of its nodes' depths. */
static long fell(Node *node, long depth) {
  if (node == NULL) {
    return 0;
  }
  long sum = depth + fell(node->left, depth + 1) + fell(node->right, depth + 1);
  free(node);
  return sum;
}

int main(int argc, char **argv) {
  uint64_t seed = 1;
  long depths = 0;
  for (long left = size_argument(argc, argv); left > 0; left -= KEYS_PER_TREE) {
    Node *root = NULL;
    for (int i = 0; i < KEYS_PER_TREE; i++) {
      root = insert(root, next_random(&seed) % 10000);
    }
    depths += fell(root, 0);
  }
  printf("%ld\n", depths);
  return 0;
}
