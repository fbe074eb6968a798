// Prints the seconds per row of model_predict and model_predict_interval, over the rows of
// rows.txt. Filling the row by name is counted.
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "model.h"

enum { MAX_ROWS = 10000, REPEATS = 10 };

int main(void)
{
    static char names[MODEL_N_INPUTS][64];
    static double cells[MAX_ROWS * MODEL_N_INPUTS];
    FILE *file = fopen("rows.txt", "r");
    for (int i = 0; i < MODEL_N_INPUTS; i++) {
        if (!file || fscanf(file, "%63s", names[i]) != 1) return 1;
    }
    int count = 0;
    while (count < MAX_ROWS * MODEL_N_INPUTS && fscanf(file, "%lf", &cells[count]) == 1) count++;

    for (int intervals = 0; intervals < 2; intervals++) {
        double best = INFINITY, results[2];
        for (int round = 0; round < REPEATS; round++) {
            clock_t start = clock();
            for (int first = 0; first < count; first += MODEL_N_INPUTS) {
                model_row row = {0};
                for (int i = 0; i < MODEL_N_INPUTS; i++) model_set_number(&row, names[i], cells[first + i]);
                model_status status = intervals ? model_predict_interval(&row, MODEL_ALPHA, results)
                                                : model_predict(&row, results);
                if (status < 0) return 1;
            }
            best = fmin(best, (double)(clock() - start) / CLOCKS_PER_SEC);
        }
        printf("%g\n", best / (count / MODEL_N_INPUTS));
    }
    return 0;
}
