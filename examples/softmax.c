/* Runs one operator through the C interface. */
#include <stdio.h>
#include <stdlib.h>
#include <wgk/wgk.h>

static void check(wgk_error* error) {
  if (error != NULL) {
    fprintf(stderr, "%s\n", wgk_error_message(error));
    exit(1);
  }
}

int main(void) {
  float values[] = {1, 2, 3};
  const int64_t shape[] = {3};
  wgk_device* device;
  wgk_kernel* softmax;
  wgk_tensor *x, *y;
  wgk_tensors *inputs, *outputs;

  check(wgk_device_open(NULL, &device));
  check(wgk_kernel_load(device, "Softmax", &softmax));
  check(wgk_tensor_upload(device, WGK_FLOAT32, shape, 1, values, sizeof values, &x));
  check(wgk_tensors_new(&inputs));
  check(wgk_tensors_set(inputs, "x", x));
  check(wgk_kernel_call(softmax, inputs, "{\"attrs\": {\"axis\": 0}}", &outputs));
  check(wgk_tensors_get(outputs, "y", &y));
  check(wgk_tensor_read(y, values, sizeof values));
  printf("%.4f %.4f %.4f\n", values[0], values[1], values[2]);

  wgk_tensor_free(x);
  wgk_tensor_free(y);
  wgk_tensors_free(inputs);
  wgk_tensors_free(outputs);
  wgk_kernel_free(softmax);
  wgk_device_free(device);
}
