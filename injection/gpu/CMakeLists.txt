warpstat_library(warpstat_gpu warpstat_recorder warpstat_binary warpstat_base dep::cuda_headers
                 ${CMAKE_DL_LIBS})
