// The main job in C++, with handles that free themselves and failures that throw.
#include <gappykl/gappykl.h>

#include <cmath>
#include <iostream>
#include <memory>
#include <print>
#include <span>
#include <stdexcept>
#include <vector>

namespace
{

template <typename T> using Handle = std::unique_ptr<T, void (*)(T *)>;

void check(gkl_status_t status)
{
    if (status != GKL_OK)
        throw std::runtime_error(gkl_last_error());
}

std::vector<double> fill(std::span<const double> data, int64_t snapshots, int64_t pixels)
{
    Handle<gkl_ensemble_t> ensemble(nullptr, gkl_ensemble_free);
    check(gkl_ensemble_wrap(data.data(), GKL_FLOAT64, snapshots, pixels, pixels, 1, nullptr, nullptr,
                            std::out_ptr(ensemble)));

    Handle<gkl_fit_t> fit(nullptr, gkl_fit_free);
    check(gkl_learn(ensemble.get(), nullptr, nullptr, std::out_ptr(fit)));

    std::vector<double> filled(data.size());
    check(gkl_fit_fill(fit.get(), 0, snapshots, GKL_FLOAT64, filled.data(), nullptr, nullptr));
    return filled;
}

} // namespace

int main()
try {
    std::vector<double> data;
    for (int s = 0; s < 40; s++)
        for (int i = 0; i < 30; i++)
            data.push_back((s * 7 + i * i) % 5 == 0 ? NAN : std::sin(0.3 * s + 0.2 * i));
    const double value = fill(data, 40, 30).at(5 * 30 + 5);
    std::println("filled {:.6}, truly {:.6}", value, std::sin(2.5));
    return std::abs(value - std::sin(2.5)) < 1e-6 ? 0 : 1;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
