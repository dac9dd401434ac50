/* Writes a picture about SIZE pixels wide in each format, and reads it back, whole and damaged. */
#include "picture.h"
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <string.h>

struct file {
  uint8_t *bytes;
  int size;
};

static void append(void *context, void *data, int size) {
  struct file *file = context;
  memcpy(file->bytes + file->size, data, size);
  file->size += size;
}

static void load(const struct file *file, int size, int wanted) {
  int width = 0;
  int height = 0;
  int channels = 0;
  uint8_t *pixels = stbi_load_from_memory(file->bytes, size, &width, &height, &channels, wanted);
  if (pixels == NULL) {
    printf("  %d bytes: %s\n", size, stbi_failure_reason());
    return;
  }
  printf("  %dx%dx%d as %d: %08" PRIx32 "\n", width, height, channels, wanted,
         checksum(1, pixels, (size_t)width * height * wanted));
  stbi_image_free(pixels);
}

/* Reads the file in every way, and empties it. */
static void examine(const char *format, struct file *file) {
  printf("%s: %d bytes, %08" PRIx32 "\n", format, file->size, checksum(1, file->bytes, file->size));
  for (int wanted = 1; wanted <= 4; wanted++) {
    stbi_set_flip_vertically_on_load_thread(wanted == 2);
    load(file, file->size, wanted);
  }
  load(file, 2, 3);
  file->bytes[1] ^= 0x55;
  load(file, file->size, 3);
  file->size = 0;
}

int main(int argc, char **argv) {
  int width = (int)size_argument(argc, argv) + 3;
  int height = width * 3 / 4;
  size_t count = (size_t)width * height * 3;
  uint8_t *colour = paint(width, height, 3);
  uint8_t *clear = paint(width, height, 4);
  float *bright = allocate(count, sizeof *bright);
  for (size_t i = 0; i < count; i++) {
    bright[i] = (float)colour[i] / 200;
  }
  struct file file = {allocate(count + 1024, 4), 0};

  /* Up to a quality of 90 the colours are subsampled. */
  stbi_write_jpg_to_func(append, &file, width, height, 3, colour, 60);
  examine("coarse jpeg", &file);
  stbi_write_jpg_to_func(append, &file, width, height, 3, colour, 95);
  examine("fine jpeg", &file);
  stbi_write_png_to_func(append, &file, width, height, 4, clear, 0);
  examine("png", &file);
  stbi_write_bmp_to_func(append, &file, width, height, 3, colour);
  examine("bmp", &file);
  stbi_write_tga_to_func(append, &file, width, height, 4, clear);
  examine("tga", &file);
  stbi_write_hdr_to_func(append, &file, width, height, 3, bright);
  examine("hdr", &file);

  free(file.bytes);
  free(bright);
  free(clear);
  free(colour);
  return 0;
}
