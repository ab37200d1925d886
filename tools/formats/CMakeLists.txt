find_package(FlatBuffers REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/tflite_generated.h
  COMMAND flatbuffers::flatc --cpp --scoped-enums -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/tflite/tflite.fbs
  DEPENDS tflite/tflite.fbs)

sluice_library(formats sluice::io flatbuffers::flatbuffers)
target_link_libraries(sluice_formats PRIVATE sluice::targets)
# With this, FlatBuffers' headers are enough. Debian's static library cannot go into a shared one.
target_compile_definitions(sluice_formats PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_sources(sluice_formats PRIVATE ${generated}/tflite_generated.h)
target_include_directories(sluice_formats SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)

# tools/onnx is optional, and is configured after this folder.
target_link_libraries(sluice_formats PRIVATE $<TARGET_NAME_IF_EXISTS:sluice::onnx>)
set_source_files_properties(model_file.cpp PROPERTIES
  COMPILE_DEFINITIONS $<$<TARGET_EXISTS:sluice_onnx>:SLUICE_WITH_ONNX>)
