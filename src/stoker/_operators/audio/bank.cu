#include "_device/tiles.cuh"
#include "_operators/audio/bank.h"

STOKER_ELEMENT_KERNEL(apply_bank, stoker::BankJob)
