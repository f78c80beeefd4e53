#include "bind/bind.h"
#include "image/crop.h"
#include "image/segment.h"
#include "io/png_file.h"

static int read_png(lua_State *L) {
  const char *path = check_text(L, 1, "a path");
  return finish(L, png_read_file(path, push_tensor(L)), 1);
}

static int encode_png(lua_State *L) {
  const Tensor *image = check_host_tensor(L, 1);
  return finish(L, png_encode(image, push_tensor(L)), 1);
}

static int crop(lua_State *L) {
  const Tensor *images = check_tensor(L, 1), *boxes = check_tensor(L, 2), *palette = optional_tensor(L, 5);
  const int64_t height = check_integer(L, 3, "height"), width = check_integer(L, 4, "width");
  return finish(L, image_crop(images, boxes, palette, height, width, push_tensor(L)), 1);
}

static int felzenszwalb(lua_State *L) {
  const Tensor *image = check_tensor(L, 1);
  const Segmentation settings = {number_field(L, 2, "scale"), number_field(L, 2, "sigma"),
                                 integer_field(L, 2, "min_size")};
  int64_t count = 0;
  const Status status = segment_felzenszwalb(image, &settings, push_tensor(L), &count);
  lua_pushinteger(L, count);
  return finish(L, status, 2);
}

static int extents(lua_State *L) {
  const Tensor *labels = check_tensor(L, 1);
  const int64_t count = check_integer(L, 2, "the count of segments");
  return finish(L, segment_extents(labels, count, push_tensor(L)), 1);
}

void open_images(lua_State *L) {
  static const luaL_Reg functions[] = {{"read_png", read_png},         {"encode_png", encode_png},   {"crop", crop},
                                       {"felzenszwalb", felzenszwalb}, {"segment_extents", extents}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
