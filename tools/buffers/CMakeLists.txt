sluice_library(buffers sluice::engine sluice::io)
