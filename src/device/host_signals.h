/* As NVRTC starts, it sets handlers of its own for a moment. It then puts back the host's with
 * signal(), which loses their masks and flags, such as SA_SIGINFO. These two calls go around a
 * compilation, on any number of threads, and repair that. */
#ifndef EA_DEVICE_HOST_SIGNALS_H
#define EA_DEVICE_HOST_SIGNALS_H

void ea_note_host_signals(void);
void ea_repair_host_signals(void);

#endif
