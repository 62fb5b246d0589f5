/* Just enough of CUDA's driver, on ordinary memory, for the real pycuda to run the worker. */
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_CONTEXT = 201, COMPUTE_CAPABILITY_MINOR = 76 };

static int primary;
static __thread int depth;

#define IN_CONTEXT(action) { if (!depth) return INVALID_CONTEXT; action; return SUCCESS; }

int cuInit(unsigned flags) { return SUCCESS; }
int cuGetErrorString(int error, const char **text) { *text = error == 100 ? "no device" : "bad context"; return SUCCESS; }
int cuDeviceGet(int *device, int number) { *device = number; return SUCCESS; }
int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "Orin", size); return SUCCESS; }
int cuDeviceComputeCapability(int *major, int *minor, int device) { *major = 8; *minor = 7; return SUCCESS; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = attribute == COMPUTE_CAPABILITY_MINOR ? 7 : 8; return SUCCESS; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &primary; return SUCCESS; }
int cuDevicePrimaryCtxRelease_v2(int device) { return SUCCESS; }
int cuCtxPushCurrent_v2(void *context) { depth++; return SUCCESS; }
int cuCtxPopCurrent_v2(void **context) IN_CONTEXT(depth--; *context = &primary)
int cuCtxSynchronize(void) IN_CONTEXT()
int cuStreamCreate(void **stream, unsigned flags) IN_CONTEXT(*stream = malloc(1))
int cuStreamDestroy_v2(void *stream) IN_CONTEXT(free(stream))
int cuStreamSynchronize(void *stream) IN_CONTEXT()
int cuMemAlloc_v2(void **memory, size_t size) IN_CONTEXT(*memory = malloc(size))
int cuMemFree_v2(void *memory) IN_CONTEXT(free(memory))
int cuMemHostAlloc(void **memory, size_t size, unsigned flags) IN_CONTEXT(*memory = malloc(size))
int cuMemFreeHost(void *memory) IN_CONTEXT(free(memory))
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t size, void *stream) IN_CONTEXT(memcpy(to, from, size))
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t size, void *stream) IN_CONTEXT(memcpy(to, from, size))
