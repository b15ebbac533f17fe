/* Ends each launch of a recorded sequence, so that the next one draws other random numbers. */
extern "C" __global__ void count_replay(unsigned *replays)
{
    ++*replays;
}
