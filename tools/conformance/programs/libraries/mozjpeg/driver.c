/* Compresses a picture about SIZE pixels wide in three ways, and restores each in several more. */
#include "picture.h"
#include <setjmp.h>

#include <jpeglib.h>

struct file {
  unsigned char *bytes;
  unsigned long size;
};

static jmp_buf on_error;

static void print_message(j_common_ptr codec) {
  char text[JMSG_LENGTH_MAX];
  codec->err->format_message(codec, text);
  printf("  %s\n", text);
}

static void leave(j_common_ptr codec) {
  print_message(codec);
  longjmp(on_error, 1);
}

static struct jpeg_error_mgr *handle_errors(struct jpeg_error_mgr *manager) {
  jpeg_std_error(manager);
  manager->error_exit = leave;
  manager->output_message = print_message;
  return manager;
}

/* The default profile is progressive, with trellis quantization. */
static struct file compress(uint8_t *pixels, int width, int height, int profile, J_DCT_METHOD dct) {
  struct file file = {NULL, 0};
  struct jpeg_error_mgr errors;
  struct jpeg_compress_struct codec = {.err = handle_errors(&errors)};
  jpeg_create_compress(&codec);
  jpeg_mem_dest(&codec, &file.bytes, &file.size);
  codec.image_width = width;
  codec.image_height = height;
  codec.input_components = 3;
  codec.in_color_space = JCS_RGB;
  jpeg_c_set_int_param(&codec, JINT_COMPRESS_PROFILE, profile);
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, 70 + 10 * (int)dct, TRUE);
  codec.dct_method = dct;
  jpeg_start_compress(&codec, TRUE);
  while (codec.next_scanline < codec.image_height) {
    JSAMPROW row = pixels + (size_t)codec.next_scanline * width * 3;
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  printf("%lu bytes, %08" PRIx32 "\n", file.size, checksum(1, file.bytes, file.size));
  return file;
}

static void read_rows(j_decompress_ptr codec) {
  jpeg_start_decompress(codec);
  JDIMENSION size = codec->output_width * codec->output_components;
  JSAMPARRAY row = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, size, 1);
  uint32_t sum = 1;
  while (codec->output_scanline < codec->output_height) {
    jpeg_read_scanlines(codec, row, 1);
    sum = checksum(sum, row[0], size);
  }
  printf("  %ux%ux%d: %08" PRIx32 "\n", codec->output_width, codec->output_height,
         codec->output_components, sum);
  jpeg_finish_decompress(codec);
}

static void restore(struct file file, J_DCT_METHOD dct, unsigned eighths, int colours) {
  static struct jpeg_error_mgr errors;
  static struct jpeg_decompress_struct codec;
  codec.err = handle_errors(&errors);
  jpeg_create_decompress(&codec);
  if (setjmp(on_error) == 0) {
    jpeg_mem_src(&codec, file.bytes, file.size);
    jpeg_read_header(&codec, TRUE);
    codec.dct_method = dct;
    codec.scale_num = eighths;
    codec.scale_denom = 8;
    codec.do_fancy_upsampling = dct != JDCT_IFAST;
    codec.quantize_colors = colours > 0;
    codec.two_pass_quantize = colours < 64;
    codec.desired_number_of_colors = colours;
    read_rows(&codec);
  }
  jpeg_destroy_decompress(&codec);
}

int main(int argc, char **argv) {
  int width = (int)size_argument(argc, argv) + 3;
  int height = width * 3 / 4;
  uint8_t *pixels = paint(width, height, 3);
  for (J_DCT_METHOD dct = JDCT_ISLOW; dct <= JDCT_FLOAT; dct++) {
    int profile = dct == JDCT_ISLOW ? JCP_MAX_COMPRESSION : JCP_FASTEST;
    struct file file = compress(pixels, width, height, profile, dct);
    restore(file, dct, 8, 0);
    restore(file, dct, 2 + 5 * dct, 0);
    restore(file, dct, 4, 16 << 2 * dct);
    restore((struct file){file.bytes, file.size * 9 / 10}, dct, 8, 0);
    restore((struct file){file.bytes, 30}, dct, 8, 0);
    restore((struct file){file.bytes + 1, file.size - 1}, dct, 8, 0);
    free(file.bytes);
  }
  free(pixels);
  return 0;
}
