find_library(SCORCH_LIB_rapidcheck rapidcheck REQUIRED)
scorch_test(analysis MODULE analysis LIBS ${SCORCH_LIB_rapidcheck})
