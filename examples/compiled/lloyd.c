/* Lloyd's k-means from given centers. X is m by d and centers is k by d, both row by row. */

#include <stddef.h>

static int nearest(const double *row, const double *centers, int d, int k) {
    int best = 0;
    double least = 0;
    for (int j = 0; j < k; j++) {
        double distance = 0;
        for (int c = 0; c < d; c++) {
            double apart = row[c] - centers[j * d + c];
            distance += apart * apart;
        }
        if (j == 0 || distance < least) {
            best = j;
            least = distance;
        }
    }
    return best;
}

static int assign(const double *X, int m, int d, int k, const double *centers, int *labels) {
    int changed = 0;
    for (int i = 0; i < m; i++) {
        int label = nearest(X + (size_t)i * d, centers, d, k);
        changed |= label != labels[i];
        labels[i] = label;
    }
    return changed;
}

static void update(const double *X, int m, int d, int k, double *centers, const int *labels) {
    for (int j = 0; j < k; j++) {
        for (int c = 0; c < d; c++) {
            double sum = 0;
            int count = 0;
            for (int i = 0; i < m; i++) {
                if (labels[i] == j) {
                    sum += X[(size_t)i * d + c];
                    count++;
                }
            }
            if (count > 0) /* an empty cluster keeps its center */
                centers[j * d + c] = sum / count;
        }
    }
}

void lloyd(const double *X, int m, int d, int k, int max_iter, double *centers, int *labels) {
    assign(X, m, d, k, centers, labels);
    for (int step = 0; step < max_iter; step++) {
        update(X, m, d, k, centers, labels);
        if (!assign(X, m, d, k, centers, labels))
            break;
    }
}
