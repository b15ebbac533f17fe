#include "device/host_signals.h"

#include <pthread.h>
#include <signal.h>

enum { SIGNAL_COUNT = 3 };

static const int SIGNALS[SIGNAL_COUNT] = {SIGINT, SIGTERM, SIGXFSZ};

/* Handlers belong to the process, so these cannot be a context's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction noted[SIGNAL_COUNT];
static int compilations;

void ea_note_host_signals(void)
{
    pthread_mutex_lock(&lock);
    for (int k = 0; !compilations && k < SIGNAL_COUNT; k++)
        sigaction(SIGNALS[k], NULL, &noted[k]);
    compilations++;
    pthread_mutex_unlock(&lock);
}

/* A handler that is not the noted one was set by the host in the meantime, and stays. */
static void repair(int number, const struct sigaction *before)
{
    struct sigaction now;
    sigaction(number, NULL, &now);
    if (now.sa_handler == before->sa_handler && now.sa_flags != before->sa_flags)
        sigaction(number, before, NULL);
}

void ea_repair_host_signals(void)
{
    pthread_mutex_lock(&lock);
    compilations--;
    for (int k = 0; !compilations && k < SIGNAL_COUNT; k++)
        repair(SIGNALS[k], &noted[k]);
    pthread_mutex_unlock(&lock);
}
