#pragma once

/* From now on, asks for the name of each kernel at its next launch. */
void kernel_names_ask_again(void);
