/* Data to compress or search: prose, log lines, binary records, runs and noise. */
#ifndef CORPUS_H
#define CORPUS_H

#include "driver.h"

enum { WORDS = 4096, WORD_SIZE = 12, CHUNK = 4096, SLACK = 2 * CHUNK };

static uint64_t seed = 1;
static char words[WORDS][WORD_SIZE];

static uint32_t below(uint32_t limit) { return next_random(&seed) % limit; }

/* Small numbers are far more likely, as common words and letters are. */
static uint32_t skewed(uint32_t limit) { return below(below(below(limit) + 1) + 1); }

static void invent_words(void) {
  for (int word = 0; word < WORDS; word++) {
    uint32_t length = 2 + below(WORD_SIZE - 3);
    for (uint32_t i = 0; i < length; i++) {
      words[word][i] = "etaoinshrdlcumwfgypbvkjxqz"[below(below(26) + 1)];
    }
  }
}

static uint8_t *put_text(uint8_t *out, const char *text) {
  while (*text != '\0') {
    *out++ = (uint8_t)*text++;
  }
  return out;
}

static uint8_t *put_digits(uint8_t *out, uint32_t value, int digits) {
  for (int i = digits - 1; i >= 0; i--, value /= 10) {
    out[i] = (uint8_t)('0' + value % 10);
  }
  return out + digits;
}

static uint8_t *put_prose(uint8_t *out) {
  out = put_text(out, words[skewed(WORDS)]);
  return put_text(out, below(12) == 0 ? ".\n" : " ");
}

static uint8_t *put_log_line(uint8_t *out) {
  static uint32_t time;
  time += below(50);
  out = put_text(put_digits(out, time, 9), " GET /");
  out = put_text(put_text(out, words[skewed(64)]), "?id=");
  out = put_digits(out, skewed(100000), 5);
  return put_text(out, below(20) == 0 ? " status=404\n" : " status=200\n");
}

static uint8_t *put_record(uint8_t *out) {
  static uint32_t key;
  uint32_t fields[4] = {key++, skewed(1000), 0, 0};
  fields[3] = 0x40000000 + 16 * below(16);
  for (int i = 0; i < 16; i++) {
    *out++ = (uint8_t)(fields[i / 4] >> (8 * (i % 4)));
  }
  return out;
}

static uint8_t *put_run(uint8_t *out) {
  uint8_t byte = (uint8_t)skewed(256);
  for (uint32_t left = 1 + below(200); left > 0; left--) {
    *out++ = byte;
  }
  return out;
}

static uint8_t *put_noise(uint8_t *out) {
  *out = (uint8_t)below(256);
  return out + 1;
}

/* May write up to SLACK bytes past `size`. */
static void generate(uint8_t *data, size_t size) {
  static uint8_t *(*const kinds[8])(uint8_t *) = {put_prose, put_log_line, put_record, put_prose,
                                                  put_run,   put_log_line, put_prose,  put_noise};
  invent_words();
  for (uint8_t *out = data; out < data + size;) {
    uint32_t kind = below(8);
    for (const uint8_t *end = out + CHUNK; out < end;) {
      out = kinds[kind](out);
    }
  }
}

#endif
