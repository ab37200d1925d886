option(SLUICE_ONNX "Read ONNX models, which takes ONNX's protobuf classes" ON)
if(NOT SLUICE_ONNX)
  return()
endif()

# Debian's ONNXConfig.cmake names a file that its package lacks.
find_package(Protobuf REQUIRED)
find_path(ONNX_INCLUDE_DIR onnx/onnx_pb.h REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)

sluice_library(onnx sluice::io)
target_link_libraries(sluice_onnx PRIVATE ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)
target_include_directories(sluice_onnx SYSTEM PRIVATE ${ONNX_INCLUDE_DIR})
target_compile_definitions(sluice_onnx PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
