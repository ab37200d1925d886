sluice_library(emit sluice::engine)
target_link_libraries(sluice_emit PRIVATE sluice::run sluice::io)

# Firmware is assembled from the text of the very files that the executor compiles.
sluice_embed_text(sluice_emit shipped_sources.inc FILENAME ../run/kernels/*.h runtime/*.h)
