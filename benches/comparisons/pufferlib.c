/* Times PufferLib's CartPole as its own binding steps it, and prints steps per second.
 * `cartpole.h` is PufferLib's file without its drawing code, which the comparison fetches. */

#include "cartpole.h"

enum { COUNT = 4096, BATCHES = 64 };

static float observations[COUNT][4], actions[COUNT], rewards[COUNT], drawn[BATCHES][COUNT];
static unsigned char terminals[COUNT];
static Cartpole *envs[COUNT];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static double rate(double seconds) {
    double start = now();
    long calls = 0;
    for (; now() - start < seconds; calls++) {
        memcpy(actions, drawn[calls % BATCHES], sizeof actions);
        for (int row = 0; row < COUNT; row++) c_step(envs[row]);
    }
    return calls * COUNT / (now() - start);
}

int main(void) {
    for (int row = 0; row < COUNT; row++) {
        for (int batch = 0; batch < BATCHES; batch++) drawn[batch][row] = rand() % 2;
        Cartpole *env = envs[row] = calloc(1, sizeof(Cartpole));
        env->observations = observations[row];
        env->actions = &actions[row];
        env->rewards = &rewards[row];
        env->terminals = &terminals[row];
        c_reset(env);
    }
    rate(0.1);
    printf("%f\n", rate(0.5));
}
