sluice_library(systems sluice::run sluice::schedule_file)

# The shipped systems are the very files that users copy.
sluice_embed_text(sluice_systems shipped_systems.inc STEM ${PROJECT_SOURCE_DIR}/samples/systems/*.json)
