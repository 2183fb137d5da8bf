# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The scripts that a test runs, and the children that it keeps from the recorder.
    module Commands
      def self.install
        [Kernel, Kernel.singleton_class].each { |owner| Watch.instance_methods_of(owner, %i[system spawn `], :spawn) }
        Watch.singleton_methods_of(Process, %i[spawn], :spawn)
        Watch.singleton_methods_of(IO, %i[popen], :spawn)
      end
    end
  end
end
