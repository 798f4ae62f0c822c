/* Brings a CPU profile's total to what the kernel charged, which no count of samples can tell. */
#pragma once

#include "profile/profile.h"

/* For samples that are only shares of the time. */
void cpu_total_scale(struct profile *profile, double charged_ns);
/* For samples of true CPU time: what they leave unexplained becomes PROFILE_KERNEL_FRAME. */
void cpu_total_fill(struct profile *profile, double charged_ns);
/* Adds time without a stack or any sample. */
void cpu_total_add_kernel(struct profile *profile, double time_ns);
/* For a native sampler, before filling: it should have seen most of the charge. */
void cpu_total_warn_if_unsampled(struct profile *profile, double charged_ns);
