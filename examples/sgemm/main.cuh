// What the revisions of c += a * b share. With any argument, a program checks its result.
#pragma once

#include <vector>

#include "../check.cuh"

constexpr int N = 4096;

// Each revision's own.
void launch(const float *a, const float *b, float *c);

// Whole numbers from 0 to 7, so that every sum is exact.
inline float *make_matrix(unsigned seed)
{
    std::vector<float> values(N * N);
    float *matrix;

    for (float &value : values) {
        seed = seed * 1664525u + 1013904223u;
        value = float(seed >> 29);
    }
    CHECK(cudaMalloc(&matrix, N * N * sizeof(float)));
    CHECK(cudaMemcpy(matrix, values.data(), N * N * sizeof(float), cudaMemcpyHostToDevice));
    return matrix;
}

inline std::vector<double> times(const float *matrix, const std::vector<double> &vector)
{
    std::vector<float> values(N * N);
    std::vector<double> product(N);

    CHECK(cudaMemcpy(values.data(), matrix, N * N * sizeof(float), cudaMemcpyDeviceToHost));
    for (int i = 0; i < N * N; i++)
        product[i / N] += values[i] * vector[i % N];
    return product;
}

int main(int argc, char **)
{
    float *a = make_matrix(1), *b = make_matrix(2), *c;
    std::vector<double> probe(N);

    CHECK(cudaMalloc(&c, N * N * sizeof(float)));
    CHECK(cudaMemset(c, 0, N * N * sizeof(float)));
    launch(a, b, c);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    if (argc == 1)
        return 0;

    for (int i = 0; i < N; i++)
        probe[i] = i + 1;
    bool is_correct = times(c, probe) == times(a, times(b, probe));

    std::puts(is_correct ? "the result is correct" : "the result is WRONG");
    return !is_correct;
}
