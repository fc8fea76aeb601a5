"""Python entry points to the verifier and its stages, so that tests can compare each with its twin."""

from libc.stdint cimport int16_t

cimport fields.crop as crop
cimport fields.layers as layers
cimport fields.verifier as verifier
from common.box cimport CentreBox
from common.frame cimport Frame, borrow_frame, return_frame
from fields.lighting cimport Compensation

include "arrays.pxi"


def convolve(pixels, weights, biases, int stride, bint rectified, int gain):
    """`pixels` is (row, column, channel), and `weights` (kernel row, kernel column, input, output)."""
    cdef Scratch scratch = Scratch()
    cdef layers.FeatureMap source, result
    cdef layers.Layer layer = layers.Layer(
        len(weights), stride, len(biases), rectified, gain, <int16_t*>address(biases, "i2"),
        <int16_t*>address(weights, "i2"),
    )
    cdef int row
    layers.reserve_feature_map(&scratch.arena, &source, len(pixels), pixels.shape[2])
    layers.reserve_feature_map(&scratch.arena, &result, len(pixels) // stride, len(biases))
    for row in range(source.side):
        memcpy(layers.pixel_of(&source, 0, row), address(pixels[row], "i2"), pixels[row].nbytes)
    layers.convolve(&layer, &source, &result)
    shape = result.side, result.channels
    return np.array([copied(layers.pixel_of(&result, 0, row), "i2", shape) for row in range(result.side)])


cdef class Verifier(Scratch):
    cdef verifier.Verifier* network
    cdef object weights
    cdef public Compensation compensation

    def __init__(self, weights):
        self.weights, self.compensation = weights, Compensation(4096, 0, 0, False)
        self.network = verifier.reserve_verifier(&self.arena, <int16_t*>address(weights, "i2"), False)
        self.network.samples = 1

    def add_reference(self, source, CentreBox box, int slot):
        cdef Frame frame
        borrow_frame(source, &frame)
        verifier.add_reference(self.network, &frame, &self.compensation, box, slot)
        return_frame(&frame)

    def verify(self, source, CentreBox box, int orientation=0):
        """The verdict, and the crop as (Y U V, row, column)."""
        cdef Frame frame
        borrow_frame(source, &frame)
        self.network.orientation = orientation
        verdict = verifier.verify(self.network, &frame, &self.compensation, box)
        return_frame(&frame)
        return verdict, copied(&self.network.crop, "i2", (3, crop.CROP_SIDE, crop.CROP_SIDE))
