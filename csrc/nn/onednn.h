// The calls in which oneDNN 2.6 and 3.x differ.
#pragma once

#include "nn/conv.h"

#include <dnnl.h>

typedef struct {
  const dnnl_dim_t *stride, *gaps, *padding;
} OnednnWindow;

#if DNNL_VERSION_MAJOR >= 3

typedef dnnl_memory_desc_t OnednnLayout;
typedef const_dnnl_memory_desc_t OnednnLayoutRef;

static inline dnnl_status_t onednn_layout(OnednnLayout *layout, int rank, const dnnl_dim_t *size, dnnl_data_type_t type,
                                          dnnl_format_tag_t order) {
  return dnnl_memory_desc_create_with_tag(layout, rank, size, type, order);
}

static inline OnednnLayoutRef onednn_ref(const OnednnLayout *layout) {
  return *layout;
}
static inline void onednn_layout_destroy(OnednnLayout *layout) {
  dnnl_memory_desc_destroy(*layout);
}

static inline dnnl_status_t onednn_conv_plan(dnnl_primitive_desc_t *plan, dnnl_engine_t engine, ConvPass pass,
                                             OnednnLayoutRef x, OnednnLayoutRef w, OnednnLayoutRef y, OnednnWindow at,
                                             const_dnnl_primitive_attr_t attributes) {
  const dnnl_alg_kind_t direct = dnnl_convolution_direct;
  if (pass == CONV_FORWARD)
    return dnnl_convolution_forward_primitive_desc_create(plan, engine, dnnl_forward_training, direct, x, w, NULL, y,
                                                          at.stride, at.gaps, at.padding, at.padding, attributes);
  if (pass == CONV_INPUT_GRADIENT)
    return dnnl_convolution_backward_data_primitive_desc_create(plan, engine, direct, x, w, y, at.stride, at.gaps,
                                                                at.padding, at.padding, NULL, attributes);
  return dnnl_convolution_backward_weights_primitive_desc_create(plan, engine, direct, x, w, NULL, y, at.stride,
                                                                 at.gaps, at.padding, at.padding, NULL, attributes);
}

#else

typedef dnnl_memory_desc_t OnednnLayout;
typedef const dnnl_memory_desc_t *OnednnLayoutRef;

static inline dnnl_status_t onednn_layout(OnednnLayout *layout, int rank, const dnnl_dim_t *size, dnnl_data_type_t type,
                                          dnnl_format_tag_t order) {
  return dnnl_memory_desc_init_by_tag(layout, rank, size, type, order);
}

static inline OnednnLayoutRef onednn_ref(const OnednnLayout *layout) {
  return layout;
}
static inline void onednn_layout_destroy(OnednnLayout *layout) {
  (void)layout;
}

static inline dnnl_status_t onednn_conv_plan(dnnl_primitive_desc_t *plan, dnnl_engine_t engine, ConvPass pass,
                                             OnednnLayoutRef x, OnednnLayoutRef w, OnednnLayoutRef y, OnednnWindow at,
                                             const_dnnl_primitive_attr_t attributes) {
  const dnnl_alg_kind_t direct = dnnl_convolution_direct;
  dnnl_convolution_desc_t conv;
  dnnl_status_t status;
  if (pass == CONV_FORWARD)
    status = dnnl_dilated_convolution_forward_desc_init(&conv, dnnl_forward_training, direct, x, w, NULL, y, at.stride,
                                                        at.gaps, at.padding, at.padding);
  else if (pass == CONV_INPUT_GRADIENT)
    status = dnnl_dilated_convolution_backward_data_desc_init(&conv, direct, x, w, y, at.stride, at.gaps, at.padding,
                                                              at.padding);
  else
    status = dnnl_dilated_convolution_backward_weights_desc_init(&conv, direct, x, w, NULL, y, at.stride, at.gaps,
                                                                 at.padding, at.padding);
  return status == dnnl_success ? dnnl_primitive_desc_create(plan, &conv, attributes, engine, NULL) : status;
}

#endif
