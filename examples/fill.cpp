// The main job in C++, with handles that free themselves and failures that throw.
#include <gappykl/gappykl.h>

#include <cmath>
#include <iostream>
#include <memory>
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

std::vector<double> fill(const std::vector<double> &data, int64_t snapshots, int64_t pixels)
{
    gkl_ensemble_t *wrapped = nullptr;
    check(gkl_ensemble_wrap(data.data(), GKL_FLOAT64, snapshots, pixels, pixels, 1, nullptr, nullptr,
                            &wrapped));
    const Handle<gkl_ensemble_t> ensemble(wrapped, gkl_ensemble_free);

    gkl_fit_t *learnt = nullptr;
    check(gkl_learn(ensemble.get(), nullptr, nullptr, &learnt));
    const Handle<gkl_fit_t> fit(learnt, gkl_fit_free);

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
    std::cout << "filled " << value << ", truly " << std::sin(2.5) << '\n';
    return std::abs(value - std::sin(2.5)) < 1e-6 ? 0 : 1;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
