# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The models whose associations something other than Active Record goes through. It would meet a new one unnamed.
    module Associations
      # All other public ways to list them go through these.
      module Listing
        def reflections
          Associations.note(self, caller_locations(1, 1).first)
          super
        end

        def reflect_on_all_associations(...)
          Associations.note(self, caller_locations(1, 1).first)
          super
        end
      end

      class << self
        def install
          Libraries.on("ActiveRecord::Reflection::ClassMethods", :reflect_on_all_associations) do |methods|
            @own_folder = File.dirname(methods.instance_method(:reflections).source_location.first)
            methods.prepend(Listing)
            Native.signal("associations")
          end
        end

        def note(model, asker)
          return if asker&.path&.start_with?(@own_folder)

          Guard.run do
            model = model.superclass until Libraries.name_of(model)
            Native.note(:associations, Libraries.name_of(model))
          end
        end
      end
    end
  end
end
